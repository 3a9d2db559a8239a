#!/bin/sh
# Stands before git in a draft that is an overlay. The kernel renames no folder of a lower layer, and `git mv` does
# nothing else. `mv` copies instead, so after a move there and back the folder is the draft's own.
PATH=:$PATH:
while case $PATH in *":${0%/*}:"*) ;; *) false ;; esac; do
    PATH=${PATH%%":${0%/*}:"*}:${PATH#*":${0%/*}:"}
done
PATH=${PATH#:}
PATH=${PATH%:}

make_movable() (
    while [ $# -gt 1 ] && [ "$1" != mv ]; do
        case $1 in
            -C) cd -- "$2" || return; shift ;;
            -c) shift ;;
            -*) ;;
            *) return ;;
        esac
        shift
    done
    [ $# -gt 1 ] && shift || return
    while [ $# -gt 1 ]; do  # the last is where they go
        folder=${1%/}
        aside=$folder.moving-$$
        if [ -d "$folder" ] && [ ! -L "$folder" ] && [ ! -e "$aside" ] && mv -- "$folder" "$aside"; then
            mv -- "$aside" "$folder"
        fi
        shift
    done
)

case " $* " in *" mv "*) make_movable "$@" 2>/dev/null ;; esac
exec git "$@"
