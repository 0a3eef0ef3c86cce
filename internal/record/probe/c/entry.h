/* Defines a function under both its names, since the Fortran layers call PMPI_X. build.go lists the functions. */
#include "probe.h"

#define A0(X, ...) __VA_ARGS__
#define A1(X, ...) X(1)
#define A2(X, ...) A1(X), X(2)
#define A3(X, ...) A2(X), X(3)
#define A4(X, ...) A3(X), X(4)
#define A5(X, ...) A4(X), X(5)
#define A6(X, ...) A5(X), X(6)
#define A7(X, ...) A6(X), X(7)
#define A8(X, ...) A7(X), X(8)
#define A9(X, ...) A8(X), X(9)
#define A10(X, ...) A9(X), X(10)
#define A11(X, ...) A10(X), X(11)
#define A12(X, ...) A11(X), X(12)
#define A13(X, ...) A12(X), X(13)
#define PARAMETER(i) word a##i
#define ARGUMENT(i) a[i] = a##i

#define ENTRY(name, symbol, profiled, n, handler)                                                         \
  __attribute__((visibility("default"))) int name(A##n(PARAMETER, void)) {                                \
    word a[MAX_ARGUMENTS + 1]; /* an initialiser would clear the rest, with a slow instruction */         \
    a[0] = 0, A##n(ARGUMENT, (void)0);                                                                    \
    return handler(&symbol##_row, profiled, a, (word)__builtin_return_address(0), __builtin_dwarf_cfa()); \
  }

#define ENTRIES(handler, symbol, n, ...)                            \
  static struct function symbol##_row = {"P" #symbol, __VA_ARGS__}; \
  ENTRY(symbol, symbol, 1, n, handler)                              \
  ENTRY(P##symbol, symbol, 0, n, handler)

#define DEFINE(...) ENTRIES(intercept, __VA_ARGS__)

/* Has its own copy of intercept, from which the compiler drops what the function has no use for. */
#define DEFINE_HOT(symbol, n, ...)                                                                      \
  static const struct function symbol##_known = {"P" #symbol, __VA_ARGS__};                             \
  WHOLE static int symbol##_own(struct function *f, int profiled, word *a, word address, word *stack) { \
    return intercept_as(&symbol##_known, f, profiled, a, address, stack);                               \
  }                                                                                                     \
  ENTRIES(symbol##_own, symbol, n, __VA_ARGS__)
