// Ports and sockets are numbered in the order in which they first appear.
#include "common.h"
#include <arpa/inet.h>
#include <sys/un.h>

#define ADDRESS(address) (struct sockaddr *)&(address), sizeof(address)

static struct sockaddr_in bind_loopback(int socket) {
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    CHECK(bind(socket, ADDRESS(address)) == 0);
    CHECK(getsockname(socket, (struct sockaddr *)&address, &length) == 0);
    return address;
}

int main(void) {
    MARK("begin");
    int server = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = bind_loopback(server); // -> bind 127.0.0.1 port 0
    int client = socket(AF_INET, SOCK_STREAM, 0);
    connect(client, ADDRESS(address)); // -> connect 127.0.0.1 port 0 socket 0 Refused
    listen(server, 1);                 // -> bind 127.0.0.1 port 0
    connect(client, ADDRESS(address)); // -> connect 127.0.0.1 port 0 socket 0 Made
    send(client, "", 1, 0);
    close(server);
    MARK("open");  // -> holds [0]
                   // -> marker open
    MARK("again"); // -> marker again
    close(client);
    MARK("closed"); // -> holds []
                    // -> marker closed

    int datagrams = socket(AF_INET, SOCK_DGRAM, 0);
    address = bind_loopback(datagrams);            // -> bind 127.0.0.1 port 1
    sendto(datagrams, "", 1, 0, ADDRESS(address)); // -> send 127.0.0.1 port 1 socket 1 Made
    struct mmsghdr messages[2] = {{{&address, sizeof address}}, {{&address, sizeof address}}};
    sendmsg(datagrams, &messages[0].msg_hdr, 0); // -> send 127.0.0.1 port 1 socket 1 Made
    sendmmsg(datagrams, messages, 2, 0);         // -> send 127.0.0.1 port 1 socket 1 Made
                                                 // -> send 127.0.0.1 port 1 socket 1 Made
    close(datagrams);

    struct sockaddr_un local = {AF_UNIX, "socket"};
    server = socket(AF_UNIX, SOCK_STREAM, 0);
    client = socket(AF_UNIX, SOCK_STREAM, 0);
    connect(client, ADDRESS(local)); // -> connect ~/socket socket 2 Missing
    bind(server, ADDRESS(local));    // -> bind ~/socket
    listen(server, 1);
    connect(client, ADDRESS(local)); // -> connect ~/socket socket 2 Made
    close(server);
    close(client);

    struct sockaddr_un abstract = {AF_UNIX};
    snprintf(abstract.sun_path + 1, 100, "pawmark-%08x", getpid());
    server = socket(AF_UNIX, SOCK_STREAM, 0);
    bind(server, (struct sockaddr *)&abstract, 19); // -> bind abstract name of 16 bytes
    close(server);
    MARK("end"); // -> holds []
}
