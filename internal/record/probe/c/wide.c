#include "probe.h"
int stand_in(struct function *f, int profiled, word *a, void *caller) { (void)f, (void)profiled, (void)a, (void)caller; return 16; }
