# Shared by the scripts beside it: system packages, and a Python that tinny runs on.

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        echo "There is no sudo. Run this as root, then try again: $*" >&2
        return 1
    fi
}

# Install those of the named Debian packages that are missing.
apt_install() {
    missing=
    for package in "$@"; do
        dpkg-query -Wf '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    echo "Installing$missing" >&2
    as_root apt-get update -qq >&2 || true # one broken source need not stop the install
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends $missing >&2
}

# Install programs from conda-forge into the folder $1 of the tests' tools.
conda_install() (
    prefix=$tools/$1
    shift
    XDG_CACHE_HOME="$tools/cache" "$tools/venv/bin/python" -Im tinny.api.conda "$prefix" "$@"
)

# The system's comes first: every user can run it, and it starts fastest.
usable_python() {
    for python in ${PYTHON:-/usr/bin/python3 python3 python3.14 python3.13 python3.12 python3.11}; do
        if "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    return 1
}

make_venv() {
    if ! usable_python >/dev/null && command -v apt-get >/dev/null; then
        apt_install python3 python3-venv ca-certificates
        usable_python >/dev/null || apt_install python3.11-venv
    fi
    python=$(usable_python) || {
        echo "tinny needs Python 3.11 or later: install it, or name one in PYTHON" >&2
        exit 1
    }
    "$python" -m venv --clear "$1"
    # Its start-up hook would slow every start of Python, and nothing here needs it.
    "$1/bin/python" -m pip uninstall -qqy setuptools >&2
}
