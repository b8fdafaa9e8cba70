// Preloaded, makes the kernel look older than Linux 6.11: /proc/self/maps answers no queries.
#include <linux/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

extern "C" int ioctl(int file, unsigned long request, void* argument) {
  if (_IOC_TYPE(request) != 'f' || _IOC_NR(request) != 17)
    return static_cast<int>(syscall(SYS_ioctl, file, request, argument));
  errno = ENOTTY;
  return -1;
}
