#!/usr/bin/env bash
# Runs a command, such as systemd, as process 1 of a Debian root whose files belong to the ids from 100000 up.
# The caller is root; inside, nobody has any privilege on this machine. arm64 programs run under qemu-user,
# which is registered for the container alone (Linux 6.7 or later).
#
#     container.sh ROOT online|offline COMMAND...
set -euo pipefail
root=$1 network=$2
shift 2

if [[ $$ -eq 1 ]]; then
    mount --rbind "$root" "$root"
    cd "$root"
    mount -t proc proc proc
    mount -t binfmt_misc none proc/sys/fs/binfmt_misc
    cat /usr/lib/binfmt.d/qemu-aarch64.conf >proc/sys/fs/binfmt_misc/register
    mount -t tmpfs -o mode=755 none sys
    mkdir -p sys/fs/cgroup
    mount -t cgroup2 none sys/fs/cgroup
    mount -o remount,bind,ro sys
    mount -t tmpfs -o mode=755 none run
    mount -t tmpfs -o mode=755 none dev
    mkdir dev/pts dev/shm
    mount -t devpts -o ptmxmode=666 none dev/pts
    ln -s pts/ptmx /proc/self/fd dev/
    for node in null zero full random urandom tty; do
        touch "dev/$node"
        mount --bind "/dev/$node" "dev/$node"
    done
    mkdir -p mnt
    pivot_root . mnt
    umount --lazy /mnt
    mount --make-rshared /  # as systemd expects
    exec env -i container=other PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$@"
fi

cgroup=$(findmnt -n -t cgroup2 -o TARGET)$(sed -n 's/^0:://p' /proc/self/cgroup)/roomseer-$$
mkdir "$cgroup"
chown -R 100000:100000 "$cgroup"
unshare --user sleep infinity &
holder=$!
trap 'kill $holder; find "$cgroup" -depth -type d -delete' EXIT
until [[ $(readlink /proc/$holder/ns/user) != "$(readlink /proc/self/ns/user)" ]]; do sleep 0.05; done
echo "0 100000 65536" >/proc/$holder/uid_map
echo "0 100000 65536" >/proc/$holder/gid_map
namespaces=(--mount --pid --uts --ipc --cgroup)
[[ $network == online ]] || namespaces+=(--net)
(
    echo $BASHPID >"$cgroup/cgroup.procs"
    exec nsenter --user --target $holder unshare "${namespaces[@]}" --kill-child \
        bash -c "$(cat "$0")" container.sh "$root" "$network" "$@"
)
