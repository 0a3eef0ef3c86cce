/* The probe defines functions that an older MPI lacks. A program that asks whether
   they exist must still be told no: mpi4py 4.1 picks MPI_Send_c or MPI_Send that way. */
#include "probe.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct absent { int count; word *addresses; Elf64_Sym **symbols; };

/* Zeroes a word of a loaded object, and leaves its page as the loader did. */
static void clear_word(const struct dl_phdr_info *object, uintptr_t address) {
  uintptr_t size = getpagesize(), page = address & -size;
  int protection = -1, sealed = 0;
  for (const Elf64_Phdr *h = object->dlpi_phdr; h < object->dlpi_phdr + object->dlpi_phnum; h++) {
    uintptr_t start = object->dlpi_addr + h->p_vaddr, end = start + h->p_memsz;
    if (h->p_type == PT_LOAD && start <= address && address < end)
      protection = PROT_READ | (h->p_flags & PF_W ? PROT_WRITE : 0) | (h->p_flags & PF_X ? PROT_EXEC : 0);
    sealed |= h->p_type == PT_GNU_RELRO && (start & -size) <= page && page < (end & -size);
  }
  if (protection < 0 || mprotect((void *)page, size, protection | PROT_WRITE)) return;
  *(word *)address = 0;
  mprotect((void *)page, size, sealed ? PROT_READ : protection);
}

static uintptr_t dynamic_value(const struct dl_phdr_info *object, int tag) {
  for (const Elf64_Phdr *h = object->dlpi_phdr; h < object->dlpi_phdr + object->dlpi_phnum; h++)
    for (const Elf64_Dyn *d = (void *)(object->dlpi_addr + h->p_vaddr); h->p_type == PT_DYNAMIC && d->d_tag; d++)
      if (d->d_tag == tag) return d->d_un.d_val;
  return 0;
}

/* The loader relocates the dynamic section, unless that is read-only. */
static void *dynamic_table(const struct dl_phdr_info *object, int tag) {
  uintptr_t value = dynamic_value(object, tag);
  return (void *)(value && value < object->dlpi_addr ? object->dlpi_addr + value : value);
}

static int withdraw_from(struct dl_phdr_info *object, size_t size, void *data) {
  (void)size;
  const struct absent *absent = data;
  /* The loader passes over a symbol whose value is 0. That covers dlsym, and objects that come later. */
  for (int i = 0; i < absent->count; i++) clear_word(object, (uintptr_t)&absent->symbols[i]->st_value);
  /* Weak references that it has bound already go back to NULL. */
  const Elf64_Rela *r = dynamic_table(object, DT_RELA);
  const Elf64_Sym *symbols = dynamic_table(object, DT_SYMTAB);
  for (size_t n = r && symbols ? dynamic_value(object, DT_RELASZ) / sizeof *r : 0; n > 0; n--, r++) {
    const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(r->r_info)];
    if (ELF64_ST_BIND(symbol->st_info) != STB_WEAK || symbol->st_shndx != SHN_UNDEF) continue;
    word *slot = (word *)(object->dlpi_addr + r->r_offset);
    for (int i = 0; i < absent->count; i++)
      if (*slot == absent->addresses[i]) clear_word(object, (uintptr_t)slot);
  }
  return 0;
}

/* Called on entry to MPI_Init, the first time that the library is sure to be loaded. */
void withdraw_absent(void) {
  Dl_info library, ours, info;
  void *init = find("PMPI_Init");
  void *handle = init && dladdr(init, &library) && dladdr(&mpi, &ours) ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (!handle) return;
  struct absent absent = {0, calloc(2 * function_count, sizeof(word)), calloc(2 * function_count, sizeof(void *))};
  for (int i = 0; absent.addresses && absent.symbols && i < 2 * function_count; i++) {
    const char *name = functions[i / 2]->symbol + i % 2;
    if (dlsym(handle, name) || dlsym(RTLD_NEXT, name)) continue;
    void *address = dlsym(RTLD_DEFAULT, name), *symbol;
    if (address && dladdr1(address, &info, &symbol, RTLD_DL_SYMENT) && symbol && info.dli_fbase == ours.dli_fbase)
      absent.addresses[absent.count] = (word)address, absent.symbols[absent.count++] = symbol;
  }
  dl_iterate_phdr(withdraw_from, &absent);
  free(absent.addresses);
  free(absent.symbols);
  dlclose(handle);
  dlerror();
}
