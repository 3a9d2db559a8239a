# Serve one SSH connection on standard input and output, in a box. Arguments: FOLDER AUTHORIZED_KEY.
# This is sh, since Python would take as long to start as the login does.

sshd=$(PATH=/usr/sbin:/usr/local/sbin:/sbin:/usr/bin:$PATH command -v sshd) || exit 127
trap 'rm -rf "$1"' EXIT
trap exit HUP TERM
mkdir -m 700 "$1" || exit
(umask 077 && printf %s "$TINNY_HOST_KEY" >"$1/host_key")
unset TINNY_HOST_KEY
printf %s "$2" >"$1/authorized_keys"

# sshd gives a login no variables and starts it in the home, so each one begins with this file.
{
    unset TERM
    export TINNY_LANDING="$PWD"
    echo 'unset MAIL SHELL'
    export -p
    echo 'shell=$(command -v "${SHELL:-bash}" || command -v bash || echo /bin/sh) given=${SSH_ORIGINAL_COMMAND-}
    case $given in
    "tinny-sftp"*)
        PATH=/usr/lib/openssh:/usr/libexec/openssh:/usr/lib/ssh:/usr/libexec/ssh:/usr/libexec
        command -v sftp-server >/dev/null || echo "tinny: there is no sftp-server; add openssh-sftp-server" >&2
        exec sftp-server ;;
    "scp -"* | "rsync --server "*) export PWD="$HOME" ;;
    *) cd "$TINNY_LANDING" ;;
    esac
    unset OLDPWD SSH_ORIGINAL_COMMAND TINNY_LANDING
    export SHELL="$shell"
    [ -z "$given" ] || exec "$shell" -c "$given"
    exec "$shell" -l'
} >"$1/login"

# A line on standard error when a command ends has the keeper bring its commits back. OpenSSH before 8.5 cannot.
tell=LogLevel=ERROR
! grep -qsF logverbose "$sshd" || tell='LogVerbose=session.c:session_exit_message():*'

"$sshd" -ief /dev/null -h "$1/host_key" -o "AuthorizedKeysFile=$1/authorized_keys" -o "ForceCommand=. $1/login" \
    -o 'Subsystem=sftp tinny-sftp' -o AuthenticationMethods=publickey -o StrictModes=no -o LogLevel=ERROR \
    -o AllowAgentForwarding=no -o PermitUserRC=no -o PrintMotd=no -o MaxSessions=100 -o "$tell"
