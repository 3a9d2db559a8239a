# Shell functions for the first step of a build, as root.

# want PROGRAM APT APK DNF: add the packages that give a program, if the base lacks it.
want() {
    ! PATH=$PATH:/usr/sbin:/sbin command -v "$1" >/dev/null || return 0
    case $manager in
    apt) lacking="$lacking $2" ;;
    apk) lacking="$lacking $3" ;;
    *) lacking="$lacking $4" ;;
    esac
}

use_manager() {
    manager=$1 lacking=''
    [ "$manager" = any ] || return 0
    manager=dnf
    ! command -v apk >/dev/null || manager=apk
    ! command -v apt-get >/dev/null || manager=apt
}

install_packages() {
    set -- "$@" $lacking
    [ $# -gt 0 ] || return 0
    had_keys=$(echo /etc/ssh/ssh_host_*)
    "install_with_$manager" "$@"
    [ "$had_keys" != '/etc/ssh/ssh_host_*' ] || rm -f /etc/ssh/ssh_host_* # private keys, made by the package
}

install_with_apt() {
    need_manager apt-get
    system=$(. /etc/os-release && echo "$ID")
    if [ "${TINNY_APT_SYSTEM:-}" = "$system" ]; then # the host's mirror, in a copy of the sources
        copy=$(mktemp -d)
        cp -RL /etc/apt/sources.list* "$copy"
        for file in "$copy/sources.list" "$copy"/sources.list.d/*; do
            [ ! -f "$file" ] || sed -i -E "s#https?://[^ /]+\.$system\.[a-z]+/$system/?( |\$)#$TINNY_APT_MIRROR\1#" "$file"
        done
        set -- -o "Dir::Etc::sourcelist=$copy/sources.list" -o "Dir::Etc::sourceparts=$copy/sources.list.d" "$@"
        apt-get "$1" "$2" "$3" "$4" update
    else
        copy=''
        apt-get update
    fi
    apt-get install -y --no-install-recommends "$@"
    apt-get clean
    rm -rf /var/lib/apt/lists/* $copy
}

install_with_apk() {
    need_manager apk
    apk add --no-cache "$@"
}

install_with_dnf() {
    dnf=dnf
    command -v dnf >/dev/null || ! command -v microdnf >/dev/null || dnf=microdnf
    need_manager $dnf
    $dnf install -y --setopt=install_weak_deps=0 "--setopt=sslcacert=$SSL_CERT_FILE" "$@"
    $dnf clean all
}

need_manager() {
    command -v "$1" >/dev/null || { echo "the base image has no $1: correct package_manager" >&2 && exit 1; }
}

# add_user NAME HOME. By hand, since every distribution has another tool for it, or none.
add_user() {
    if grep -q "^$1:" /etc/passwd; then
        sed -i -E "s#^($1:([^:]*:){4})[^:]*#\1$2#" /etc/passwd
    else
        number=1000 shell=/bin/sh
        while grep -q "^[^:]*:[^:]*:$number:" /etc/passwd /etc/group; do number=$((number + 1)); done
        [ ! -x /bin/bash ] || shell=/bin/bash
        grep -q "^$1:" /etc/group || echo "$1:x:$number:" >>/etc/group
        echo "$1:x:$number:$(grep "^$1:" /etc/group | cut -d: -f3)::$2:$shell" >>/etc/passwd
        [ ! -f /etc/shadow ] || echo "$1:*:::::::" >>/etc/shadow
    fi
    if [ ! -d "$2" ]; then
        mkdir -p "$2"
        [ ! -d /etc/skel ] || cp -R /etc/skel/. "$2"
    fi
}

# give_home NAME HOME, with what root has put there. It copies every file into the layer, so only if need be.
give_home() {
    [ -z "$(find "$2" ! -user "$1" | head -n 1)" ] || chown -hR "$1:$(id -g "$1")" "$2"
}
