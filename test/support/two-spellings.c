// Imitates a disk that ignores case, for a program that loads this file with LD_PRELOAD. A path that goes through
// `app` leads into the folder `App`. ignore-case.cjs cannot do that for git.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>

static const char *on_disk(const char *path, char *copy) {
  if (!path || strlen(path) >= 4096) return path;
  strcpy(copy, path);
  for (char *at = copy; (at = strstr(at, "app")); at++)
    if ((at == copy || at[-1] == '/') && (at[3] == '/' || at[3] == '\0')) *at = 'A';
  return copy;
}

// Each of these functions takes a path and at most two more arguments, which are passed on as they are.
#define REDIRECT(name)                                                                \
  long name(const char *path, long second, long third) {                              \
    char copy[4096];                                                                  \
    long (*original)(const char *, long, long) = dlsym(RTLD_NEXT, #name);             \
    return original(on_disk(path, copy), second, third);                              \
  }

REDIRECT(__open_2)
REDIRECT(__open64_2)
REDIRECT(access)
REDIRECT(lstat)
REDIRECT(lstat64)
REDIRECT(mkdir)
REDIRECT(open)
REDIRECT(open64)
REDIRECT(opendir)
REDIRECT(rmdir)
REDIRECT(stat)
REDIRECT(stat64)
REDIRECT(unlink)
