# shellcheck shell=sh disable=SC2154 # init.sh sets usual_path.
# Prepares the root on the first disk, and hands the machine over to it.
read -r kind init </rigline/takeover
root=/rigline/root
agent=/usr/local/sbin/rigline-agent
start=/usr/local/sbin/rigline-init

mkdir $root
mount -t ext4 /dev/vda $root || exit
mkdir -p $root/dev $root/proc $root/sys $root/run $root/etc $root/root $root/usr/local/sbin
[ -d $root/tmp ] || mkdir -m 1777 $root/tmp
[ -s $root/etc/hosts ] || printf '127.0.0.1 localhost\n::1 localhost\n' >$root/etc/hosts
if [ -e /rigline/needs-shell ]; then
    mkdir -p $root/bin && cp "$(which busybox)" $root/bin/sh
fi

[ "$kind" = container ] && unset USER LOGNAME
rm -f $root$start
if [ ! -x /rigline/rigline-agent ]; then
    ln -s "${init:-/bin/sh}" $root$start
elif [ "$kind" = systemd ]; then
    sh /rigline/install.sh $root
    ln -s "$init" $root$start
elif [ "$kind" = other ]; then
    cp /rigline/rigline-agent $root$agent
    printf '#!/bin/sh\n%s &\nexec %s\n' $agent "$init" >$root$start
    chmod +x $root$start
else
    cp /rigline/rigline-agent $root$agent
    ln -s $agent $root$start
fi

if [ -d /rigline/bin ]; then
    # The user's own initrd goes on from here, as if it had come first.
    umount $root /dev/pts /dev/shm /sys /proc
    umount -l /dev
    PATH=$usual_path exec /init
fi
for folder in /dev /proc /sys; do
    mount --move $folder $root$folder
done
# switch_root wants this proof that it is in an initramfs.
touch /init
# systemd goes by the name that it is started under.
[ "$kind" = systemd ] && start=$init
PATH=$usual_path exec /bin/switch_root $root "$start"
