// For LD_PRELOAD. As on macOS, the event loop hears of a named pipe's bytes, and never of its end.
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// The link of a pipe that never had a name reads `pipe:[…]`.
static int is_named_pipe(int fd) {
  char link[40], first;
  struct stat status;
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  return stat(link, &status) == 0 && S_ISFIFO(status.st_mode) && readlink(link, &first, 1) == 1 && first == '/';
}

int epoll_pwait(int loop, struct epoll_event *ready, int room, int ms, const sigset_t *blocked) {
  int total = syscall(SYS_epoll_pwait, loop, ready, room, ms, blocked, _NSIG / 8);
  for (struct epoll_event *event = ready; event < ready + total; event++) {
    if (!(event->events & EPOLLHUP) || !is_named_pipe(event->data.fd)) continue;
    event->events &= ~EPOLLHUP;
    if (event->events & EPOLLIN) continue;
    // Otherwise Linux would report it again at once. libuv skips an event whose descriptor is -1.
    struct epoll_event muted = {.events = EPOLLONESHOT, .data = event->data};
    epoll_ctl(loop, EPOLL_CTL_MOD, event->data.fd, &muted);
    event->data.fd = -1;
  }
  return total;
}
