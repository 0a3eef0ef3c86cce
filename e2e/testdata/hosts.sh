#!/bin/bash
# Runs a command on the login node of a private cluster with the hosts h0 to h3.
#
#   unshare --net --uts --mount --pid --fork --kill-child --mount-proc hosts.sh WORK COMMAND...
#
# The cluster has no route out, and all of it ends with those namespaces. A launcher
# reaches a host through /run/rsh. There WORK/local is the host's own WORK/hN.
#
#   AHEAD="0 5 9 2"  sets the hosts' clocks ahead by these seconds
#   SLOW="1 3"       delays the link between two hosts by 5 ms; one number, that host's own link
#   LIMITED=2        limits what that host sends to 200 Mbit/s
set -eu
export WORK=$1 PATH=$PATH:/usr/sbin
shift
read -r -a slow <<<"${SLOW:-}"
address() { echo "198.18.0.$(($1 + 1))"; }

hostname login
mount -t tmpfs run /run
mkdir -p "$WORK"/{local,h0,h1,h2,h3}
{
	echo "127.0.0.1 localhost"
	echo "198.18.0.9 login"
	for n in 0 1 2 3; do echo "$(address $n) h$n"; done
} >/run/hosts
mount --bind /run/hosts /etc/hosts

cat >/run/rsh <<'END'
#!/bin/bash
read -r -a ahead <<<"${AHEAD:-0 0 0 0}"
exec nsenter --net="/run/netns/$1" unshare --uts --mount --time --monotonic "${ahead[${1#h}]}" --fork sh -c \
	"hostname $1 && mount --bind $WORK/$1 $WORK/local && mount -t tmpfs shm /dev/shm &&
	mount -t sysfs sys /sys && cd $WORK/local && ${*:2}"
END
chmod +x /run/rsh

{
	echo "link set lo up"
	echo "link add eth0 up type bridge"
	echo "address add 198.18.0.9/24 dev eth0"
	for n in 0 1 2 3; do
		echo "netns add h$n"
		[ "${slow[*]}" = $n ] || echo "link add port$n up master eth0 type veth peer eth0 netns h$n"
	done
} | ip -batch -

# The taps near and far are the two ends of a slow wire.
if [ ${#slow[@]} -gt 0 ]; then
	ip tuntap add near mode tap
	ip tuntap add far mode tap
	vde_switch --daemon --hub --tap near --sock /run/wire </dev/null >/run/wire.log 2>&1
	setsid -f sh -c 'sleep infinity | wirefilter -v /run/wire:tap://far -d 5' </dev/null >>/run/wire.log 2>&1
	ip link set far up
	until ip link show far | grep -q LOWER_UP; do sleep 0.02; done
fi
if [ ${#slow[@]} = 1 ]; then
	ip link set near down
	ip link set near netns "h${slow[0]}" name eth0
	ip link set far master eth0
fi

for n in 0 1 2 3; do
	printf '%s\n' "link set lo up" "link set eth0 up" "address add $(address $n)/24 dev eth0" | ip -netns h$n -batch -
done

if [ -n "${LIMITED:-}" ]; then
	tc -netns "h$LIMITED" qdisc add dev eth0 root tbf rate 200mbit burst 128kb latency 50ms
fi

if [ ${#slow[@]} = 2 ]; then
	taps=(near far)
	for end in 0 1; do
		ip link set "${taps[end]}" netns "h${slow[end]}" up
		ip -netns "h${slow[end]}" route add "$(address "${slow[1 - end]}")" dev "${taps[end]}"
	done
fi

cd "$WORK/local"
"$@"
