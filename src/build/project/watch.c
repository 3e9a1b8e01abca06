/* Preloaded into all that a project's command starts, but for the compiler. It appends the device
   and inode of each file that is opened to the file LOG, and so tells which sources scripts read. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void append(const void *bytes, size_t size) {
  int log = syscall(SYS_openat, AT_FDCWD, LOG, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (log < 0) return;
  syscall(SYS_write, log, bytes, size);
  syscall(SYS_close, log);
}

/* No log means that nothing was watched. */
__attribute__((constructor)) static void start(void) {
  int error = errno;
  append("", 0);
  errno = error;
}

static int noted(int file) {
  int error = errno;
  struct stat status;
  if (file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode))
    append((uint64_t[]){status.st_dev, status.st_ino}, 2 * sizeof(uint64_t));
  errno = error;
  return file;
}

/* The labels keep clear of the headers' own declarations and renamings. */
#define REPLACE(type, name, parameters) \
  type watched_##name parameters __asm__(#name); \
  type watched_##name parameters

/* No dlsym here, since an allocator may open a file while it starts. */
#define OPEN(name, folder, ...) \
  REPLACE(int, name, (__VA_ARGS__, int flags, ...)) { \
    va_list rest; \
    va_start(rest, flags); \
    int mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, int) : 0; \
    va_end(rest); \
    return noted(syscall(SYS_openat, folder, path, flags | O_LARGEFILE, mode)); \
  }

#define STREAM(name, parameters, arguments) \
  REPLACE(FILE *, name, parameters) { \
    FILE *stream = ((FILE *(*)parameters)dlsym(RTLD_NEXT, #name))arguments; \
    if (stream) noted(fileno(stream)); \
    return stream; \
  }

#define ALL(bits) \
  OPEN(open##bits, AT_FDCWD, const char *path) \
  OPEN(__open##bits##_2, AT_FDCWD, const char *path) \
  OPEN(openat##bits, folder, int folder, const char *path) \
  OPEN(__openat##bits##_2, folder, int folder, const char *path) \
  STREAM(fopen##bits, (const char *path, const char *mode), (path, mode)) \
  STREAM(freopen##bits, (const char *path, const char *mode, FILE *old), (path, mode, old))

ALL()
ALL(64)
