# Carries loopback connections over standard input and output, with BusyBox alone. ../relay.py describes the lines.
pipes=${0%/*}

if [ "$1" = connection ]; then
    mkfifo "$pipes/$$"
    exec 4<>"$pipes/$$" 5<&0
    echo "$$ +" >&3
    # A line of under 4,096 bytes is written whole, so those of several connections never mix.
    while data=$(dd bs=2000 count=1 <&5 | od -An -v -tx1 | tr -d ' \n'); echo "$$ $data" >&3; [ "$data" ]; do :; done &
    while read -r data <&4 && [ "$data" ]; do echo "$data" | xxd -r -p; done
    rm "$pipes/$$"
    kill -KILL -$$ # the reader above holds the socket open too
fi

listen() {
    port=$((20000 + RANDOM % 12000))
    busybox nc -ll -p $port "$@" -e setsid sh "$0" connection 3>&1 >/dev/null &
    while kill -0 $!; do
        grep -qi ":$(printf %04x $port) 0*:0000 0A" /proc/net/tcp /proc/net/tcp6 && return
        sleep 0.02
    done
    return 1
}

# Only some builds of nc can be told which address to listen on.
listen -s 127.0.0.1 || listen || listen || exit
echo "port $port"
while read -r id data; do
    [ -p "$pipes/$id" ] && echo "$data" 1<>"$pipes/$id"
done
kill $!
