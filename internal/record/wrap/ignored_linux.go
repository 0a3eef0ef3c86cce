package wrap

/*
#include <signal.h>

static sigset_t ignored;

// Go's runtime is about to replace these with its handlers, and keeps no list of them.
__attribute__((constructor)) static void note_ignored(void) {
	struct sigaction was;
	for (int s = 1; s < NSIG; s++)
		if (!sigaction(s, 0, &was) && was.sa_handler == SIG_IGN) sigaddset(&ignored, s);
}

static int was_ignored(int s) { return sigismember(&ignored, s) == 1; }
*/
import "C"

import "syscall"

// ignoredAtStart reports whether this process's parent had it ignore a signal.
func ignoredAtStart(s syscall.Signal) bool { return C.was_ignored(C.int(s)) != 0 }
