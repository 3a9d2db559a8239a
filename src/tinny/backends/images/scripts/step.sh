# Runs the script $1 with the host's proxy, CAs and mirrors, and leaves none of them behind.
# The build argument ftp_proxy carries them: no engine records it, and not every engine has secret mounts.
# One that would need that argument's value on its command line mounts the secret tinny_settings instead.
set -eu
tinny_build=${0%/*}
tinny_private=/dev/shm/tinny-build.$$ # in memory, and in no layer
tinny_links='' tinny_folders=''
mkdir "$tinny_private" "$tinny_private/home"

# A settings file, by its path from the home folder. The image's own wins.
tinny_offer() {
    mkdir -p "$(dirname "$tinny_private/home/$1")"
    printf %s "$2" >"$tinny_private/home/$1"
    if [ "$1" = .npmrc ]; then # so that `npm config set` still writes the image's
        export NPM_CONFIG_GLOBALCONFIG="$tinny_private/home/$1"
    elif [ -d "$HOME" ] && [ ! -e "$HOME/$1" ]; then
        tinny_make_folder "$(dirname "$1")"
        ln -s "$tinny_private/home/$1" "$HOME/$1"
        tinny_links="$tinny_links $1"
    fi
}

tinny_make_folder() {
    [ ! -d "$HOME/$1" ] || return 0
    tinny_make_folder "$(dirname "$1")"
    mkdir "$HOME/$1"
    tinny_folders="$1 $tinny_folders"
}

tinny_trust() {
    cat "$tinny_build/host.pem" /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt \
        >"$tinny_private/ca.pem" 2>/dev/null || :
    for tinny_name; do export "$tinny_name=$tinny_private/ca.pem"; done
    echo "Acquire::https::CAInfo \"$tinny_private/ca.pem\";" >"$tinny_private/apt.conf"
    export APT_CONFIG="$tinny_private/apt.conf"
}

export HOME="$2" DEBIAN_FRONTEND=noninteractive
tinny_cache=$(mktemp -d) # caches and logs record addresses, passwords and all
export NPM_CONFIG_CACHE="$tinny_cache/npm" PIP_CACHE_DIR="$tinny_cache/pip" UV_CACHE_DIR="$tinny_cache/uv"
[ ! -s /run/secrets/tinny_settings ] || ftp_proxy=$(cat /run/secrets/tinny_settings)
tinny_settings=$(printf %s "${ftp_proxy:-}" | base64 -d)
unset ftp_proxy
eval "$tinny_settings"

if [ -s "$tinny_private/secrets" ]; then # wait for the clock, so that whatever the step writes is newer
    until [ -n "$(find "$tinny_private" -name now -newer "$tinny_private/secrets")" ]; do
        touch "$tinny_private/now"
        command -v find >/dev/null || break
    done 2>/dev/null
fi

cd "$HOME" 2>/dev/null || cd /
/bin/sh -e "$tinny_build/$1" </dev/null

cd /
for tinny_name in $tinny_links; do [ ! -L "$HOME/$tinny_name" ] || rm "$HOME/$tinny_name"; done
for tinny_name in $tinny_folders; do rmdir "$HOME/$tinny_name" 2>/dev/null || :; done
rm -rf "$tinny_cache"
if [ -s "$tinny_private/secrets" ]; then
    tinny_leaks=$(find / -xdev -type f -newer "$tinny_private/secrets" \
        -exec grep -lF -f "$tinny_private/secrets" {} + 2>/dev/null || :)
    if [ -n "$tinny_leaks" ]; then
        for tinny_name in $tinny_leaks; do true 2>/dev/null >"$tinny_name" || :; done
        echo "a password of the host's would be left in the image, in:" $tinny_leaks >&2
        exit 1
    fi
fi
rm -rf "$tinny_private"
