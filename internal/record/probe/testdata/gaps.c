/* Prints how many of 100 equal gaps between failed tests count as work: in a program, and in a replay. It reads no clock. */
#include "../c/runs.c"

#include <stdio.h>
#include <stdlib.h>

int64_t reading_time = 20;

int main(int argc, char **argv) {
  for (int place = 0; place < 2; place++) {
    struct thread t = {.place = place};
    int work = 0;
    for (int i = 0; i < 100; i++) work += is_work(&t, atoi(argv[1]));
    printf("%d ", work);
  }
}
