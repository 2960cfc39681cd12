// Preloaded into each process of a simulated run, to name a CUDA runtime that the stand-in has not replaced.
// Such a runtime shows itself by loading NVIDIA's driver. Other code may do that too, only to look for a GPU.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef void *Open(const char *name, int flags);
typedef void Refuse(const char *file, int is_static);

static const char EXECUTABLE[] = "/proc/self/exe";

static const char *file_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

static int read_section(int file, const Elf64_Ehdr *header, unsigned number, Elf64_Shdr *section) {
  return pread(file, section, sizeof *section, (off_t)(header->e_shoff + number * sizeof *section)) > 0;
}

static int has_kernels(const char *path) {
  static const char WANTED[] = ".nvFatBinSegment";
  Elf64_Ehdr header;
  Elf64_Shdr names, section;
  int file = open(path, O_RDONLY | O_CLOEXEC), is_found = 0;
  if (file < 0)
    return 0;
  if (pread(file, &header, sizeof header, 0) > 0 && read_section(file, &header, header.e_shstrndx, &names))
    for (unsigned i = 0; !is_found && i < header.e_shnum && read_section(file, &header, i, &section); i++) {
      char name[sizeof WANTED];
      is_found = pread(file, name, sizeof name, (off_t)(names.sh_offset + section.sh_name)) == sizeof name &&
                 !memcmp(name, WANTED, sizeof name);
    }
  close(file);
  return is_found;
}

// Ends the program if the code at `caller` is a CUDA runtime that serves the program's kernels.
static void examine(const void *caller, Open *open_library) {
  Dl_info object, own;
  struct link_map *map;
  if (!dladdr1(caller, &object, (void **)&map, RTLD_DL_LINKMAP) || !dladdr(EXECUTABLE, &own))
    return;
  int is_static = strncmp(file_name(map->l_name), "libcudart", strlen("libcudart")) != 0;
  if (!has_kernels(is_static && *map->l_name ? map->l_name : EXECUTABLE))
    return;
  char path[4096];
  int folder = (int)(file_name(own.dli_fname) - own.dli_fname);
  snprintf(path, sizeof path, "%.*s%s", folder, own.dli_fname, STAND_IN);
  void *stand_in = open_library(path, RTLD_NOW);
  Refuse *refuse = stand_in ? (Refuse *)dlsym(stand_in, "__cudaWarplineRefuseRuntime") : NULL;
  if (refuse)
    refuse(object.dli_fname, is_static);
}

void *dlopen(const char *name, int flags) {
  Open *real = (Open *)dlsym(RTLD_NEXT, "dlopen");
  if (name && !strcmp(file_name(name), "libcuda.so.1"))
    examine(__builtin_return_address(0), real);
  // The loader searches the paths of whoever it is to return to.
  __attribute__((musttail)) return real(name, flags);
}
