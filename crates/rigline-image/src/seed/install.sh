#!/bin/sh
# Installs the rigline agent from this script's folder, and starts it.
# With an argument, installs it into the root that is mounted there instead.
set -eu
PATH=$PATH:/usr/sbin:/usr/bin:/sbin:/bin
here=$(dirname "$0")
root=${1:-}
agent=$root/usr/local/sbin/rigline-agent
units=$root/etc/systemd/system
unit=rigline-agent.service

# put SOURCE TARGET MODE. A rename also replaces a program that is running.
put() {
    cp "$1" "$2.$$"
    chmod "$3" "$2.$$"
    mv -f "$2.$$" "$2"
}

mkdir -p "${agent%/*}" "$units/sysinit.target.wants"
action=start
if [ -e "$agent" ] && [ "$(cksum <"$agent")" != "$(cksum <"$here/rigline-agent")" ]; then
    action=restart
fi
if [ ! -e "$agent" ] || [ $action = restart ]; then
    put "$here/rigline-agent" "$agent" 755
fi
put "$here/$unit" "$units/$unit" 644
ln -sf "../$unit" "$units/sysinit.target.wants/$unit"
[ -z "$root" ] || exit 0

if [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    systemctl --no-block $action $unit
else
    modprobe virtio_console || true
    setsid "$agent" </dev/null >/dev/null 2>&1 &
fi
