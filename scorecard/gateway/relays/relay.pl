# Carries loopback connections over standard input and output. ../relay.py describes the lines.
use strict;
use Socket;

$SIG{PIPE} = 'IGNORE';
$| = 1;
socket(my $server, PF_INET, SOCK_STREAM, 0) or die $!;
bind($server, sockaddr_in(0, INADDR_LOOPBACK)) or die $!;
listen($server, 128) or die $!;
print 'port ', (sockaddr_in(getsockname $server))[0], "\n";

my ($count, $input, %open, %sending) = (0, '');
while (1) {
    my $ready = '';
    vec($ready, fileno $_, 1) = 1 for \*STDIN, $server, values %sending;
    next if select($ready, undef, undef, undef) < 1;
    for my $id (grep { vec $ready, fileno $sending{$_}, 1 } keys %sending) {
        sysread($sending{$id}, my $data, 65536) or delete $sending{$id};
        print "$id ", unpack('H*', $data), "\n";
    }
    if (vec($ready, fileno $server, 1) and accept(my $client, $server)) {
        $count++;
        $open{$count} = $sending{$count} = $client;
        print "$count +\n";
    }
    next unless vec $ready, fileno STDIN, 1;
    sysread(STDIN, $input, 65536, length $input) or exit;
    while ($input =~ s/\A(\d+) (\w*)\n//) {
        if (length $2) {
            syswrite $open{$1}, pack 'H*', $2;
        } else {
            delete $sending{$1};
            close delete $open{$1};
        }
    }
}
