/* The site of a call from mpi4py is a line of Python. */
#include "probe.h"

#include <dlfcn.h>
#include <pthread.h>

#define PYTHON_FUNCTIONS(X)                                                                                   \
  X(Py_IsInitialized) X(PyGILState_GetThisThreadState) X(PyInterpreterState_Main) X(PyInterpreterState_ThreadHead) \
  X(PyThreadState_Next) X(PyGILState_Ensure) X(PyGILState_Release) X(PyErr_Occurred) X(PyErr_Clear) X(PyEval_GetFrame) \
  X(PyFrame_GetCode) X(PyFrame_GetLineNumber) X(PyObject_GetAttrString) X(PyUnicode_AsUTF8) X(Py_DecRef) X(PyGC_Disable) X(PyGC_Enable)

#define DECLARE(name) word (*name)(word, ...);
static struct { PYTHON_FUNCTIONS(DECLARE) int found; } py;

static void find_python(void) {
#define FIND(name) if (!(py.name = dlsym(RTLD_DEFAULT, #name))) { dlerror(); return; }
  PYTHON_FUNCTIONS(FIND)
  py.found = 1;
}

/* The code object keeps the text alive. */
static const char *attribute(word code, const char *name) {
  word object = py.PyObject_GetAttrString(code, name);
  const char *text = object ? (const char *)py.PyUnicode_AsUTF8(object) : NULL;
  py.Py_DecRef(object);
  if (!text) py.PyErr_Clear(0);
  return text ? text : "?";
}

static int site_of_frame(const struct function *function, word frame) {
  word code = py.PyFrame_GetCode(frame);
  int line = py.PyFrame_GetLineNumber(frame);
  word key = (code * 0x9e3779b97f4a7c15u + line) * 0x9e3779b97f4a7c15u + (word)function;
  lock();
  struct entry *e = find_entry(LINES, key);
  int known = e != NULL;
  if (!known && (e = add_entry(LINES, key, 0)))
    e->value = (void *)(word)add_site(function, 0, attribute(code, "co_filename"), attribute(code, "co_name"), line);
  unlock();
  if (known) py.Py_DecRef(code); /* the first reference is kept, so that no other code gets its address */
  return e ? (word)e->value : NONE;
}

/* mpi4py has let go of the interpreter's lock. With other Python threads, taking it
   again could delay the call, so then this returns NONE. */
COLD int python_site(const struct function *function) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_python);
  if (!py.found || !(int)py.Py_IsInitialized(0)) return NONE;
  word thread = py.PyGILState_GetThisThreadState(0);
  if (!thread || thread != py.PyInterpreterState_ThreadHead(py.PyInterpreterState_Main(0)) || py.PyThreadState_Next(thread)) return NONE;
  int state = py.PyGILState_Ensure(0), collects = py.PyGC_Disable(0); /* a collection could run the program's code */
  word frame = py.PyErr_Occurred(0) ? 0 : py.PyEval_GetFrame(0);
  int site = frame ? site_of_frame(function, frame) : NONE;
  if (collects) py.PyGC_Enable(0);
  py.PyGILState_Release(state);
  return site;
}
