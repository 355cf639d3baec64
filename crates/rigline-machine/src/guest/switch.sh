# shellcheck shell=sh
# Hands the machine over to the root on its first disk. /rigline/init names that root's init, if it
# has one; otherwise the agent stays process 1.
read -r kind init </rigline/init
agent=/usr/local/sbin/rigline-agent
mount -t ext4 /dev/vda /mnt || exit
mkdir -p /mnt/dev /mnt/proc /mnt/sys /mnt/run /mnt/etc /mnt/root /mnt/usr/local/sbin
[ -d /mnt/tmp ] || mkdir -m 1777 /mnt/tmp
[ -s /mnt/etc/hosts ] || cp /etc/hosts /mnt/etc/hosts
if [ -e /rigline/needs-shell ]; then
    mkdir -p /mnt/bin && cp /bin/busybox /mnt/bin/sh
fi
if [ "$kind" = systemd ] && [ -x /rigline/rigline-agent ]; then
    sh /rigline/install.sh /mnt
elif [ -x /rigline/rigline-agent ]; then
    cp /rigline/rigline-agent /mnt$agent
fi
for folder in /dev /proc /sys; do
    mount --move $folder /mnt$folder
done
if [ "$kind" = other ] && [ -x /mnt$agent ]; then
    setsid chroot /mnt $agent &
fi
[ -x /mnt$agent ] || agent=/bin/sh
exec switch_root /mnt "${init:-$agent}"
