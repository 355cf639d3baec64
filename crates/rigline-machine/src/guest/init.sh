# shellcheck shell=sh
# Process 1 of a guest that rigline makes, until it hands over. The first line is added to it.
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
export HOME=/root USER=root LOGNAME=root SHELL=/bin/sh
usual_path=$PATH
PATH=/rigline/bin:$PATH

mkdir -p /proc /sys /dev
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mkdir /dev/pts /dev/shm
mount -t devpts -o ptmxmode=666 devpts /dev/pts
mount -t tmpfs shm /dev/shm
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
ip link set lo up

# The names start with numbers that put each module after those that it needs.
for module in /rigline/*.ko; do
    [ -e "$module" ] && insmod "$module"
done

if [ -e /rigline/takeover ]; then
    # shellcheck source=/dev/null
    . /rigline/switch.sh
fi
PATH=$usual_path
cd /root || exit
if [ -x /rigline/rigline-agent ]; then
    exec /rigline/rigline-agent
fi
hostname rigline
# The shell shares the console with the kernel, whose late chatter would cut into its lines.
grep -q '^7' /proc/sys/kernel/printk && echo 5 >/proc/sys/kernel/printk
mkdir -p /etc/acpi/PWRF
printf '#!/bin/sh\npoweroff\n' >/etc/acpi/PWRF/00000080
chmod +x /etc/acpi/PWRF/00000080
acpid
echo 'ttyS0::respawn:-/bin/sh' >/etc/inittab
exec /bin/init
