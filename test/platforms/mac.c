// Preloaded into every program, beside silent-fifo.c, so that Linux shows the other habits of a Mac that matter to us.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_program(const char *name) { return strcmp(program_invocation_short_name, name) == 0; }

// The library decides by this link whether there is a /proc. The tests can still watch processes through the rest.
ssize_t readlink(const char *path, char *target, size_t room) {
  if (strcmp(path, "/proc/self") == 0 && is_program("node")) return errno = ENOENT, -1;
  return syscall(SYS_readlinkat, AT_FDCWD, path, target, room);
}

// Bash saves a descriptor that it redirects as number 10 or above. In 3.2, those copies pass to the programs it runs.
int fcntl(int fd, int command, ...) {
  va_list rest;
  va_start(rest, command);
  long argument = va_arg(rest, long);
  va_end(rest);
  if (command == F_SETFD && fd >= 10 && fd < 20 && is_program("bash")) return 0;
  return syscall(SYS_fcntl, fd, command, argument);
}

// Node makes every descriptor that it gives to a child block, and with it the parent's own.
int execvp(const char *file, char *const arguments[]) {
  for (int fd = 0; fd < 64 && is_program("node"); fd++) {
    if (fcntl(fd, F_GETFD) == 0) fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) & ~O_NONBLOCK);
  }
  int (*real)(const char *, char *const[]) = dlsym(RTLD_NEXT, "execvp");
  return real(file, arguments);
}
