#include "port.h"

#include <asm/termbits.h>
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { CLOSE_SETTLE_MS = 20 };

static int master = -1;
// Polling alone would miss a close that is followed at once by an open.
static int watcher = -1;
static bool held;

const char *port_plug(void) {
    port_unplug();
    master = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
    if (master < 0 || grantpt(master) || unlockpt(master)) err(1, "cannot make a pty");
    const char *path = ptsname(master);

    struct termios2 raw = {.c_cflag = CS8 | CREAD | CLOCAL | B9600, .c_cc[VMIN] = 1};
    ioctl(master, TCSETS2, &raw);
    // The master reports a hang-up only once the other end has been opened and closed.
    close(open(path, O_RDWR | O_NOCTTY));

    watcher = inotify_init1(IN_NONBLOCK);
    if (inotify_add_watch(watcher, path, IN_OPEN | IN_CLOSE) < 0) err(1, "cannot watch %s", path);
    return path;
}

void port_unplug(void) {
    if (master < 0) return;
    close(master);
    close(watcher);
    master = watcher = -1;
    held = false;
}

bool port_was_opened(void) {
    bool opened = false, changed = false;
    struct inotify_event event;
    while (read(watcher, &event, sizeof event) > 0) {
        if (event.mask & IN_OPEN && !held) opened = true;
        held = event.mask & IN_OPEN;
        changed = true;
    }
    if (changed && !held) {
        // A second opener may have left while the first stays. A last close is announced just
        // before it takes effect, so give it a moment.
        struct pollfd hang_up_or_news[] = {{.fd = master}, {.fd = watcher, .events = POLLIN}};
        held = poll(hang_up_or_news, 2, CLOSE_SETTLE_MS) == 0;
    }
    return opened;
}

int port_descriptor(void) { return held ? master : -1; }

unsigned port_baud(void) {
    struct termios2 settings;
    return ioctl(master, TCGETS2, &settings) ? 0 : settings.c_ospeed;
}

size_t port_read(uint8_t *bytes, size_t capacity) {
    ssize_t count = read(master, bytes, capacity);
    return count < 0 ? 0 : count;
}

void port_write(const uint8_t *bytes, size_t count) {
    // As on a real adapter, bytes are lost when nobody listens or the host's buffer is full.
    if (held && count) (void)!write(master, bytes, count);
}
