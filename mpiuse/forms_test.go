package mpiuse_test

import (
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/mpistalls/mpistalls/mpiuse"
)

func TestFormsThatUsersHave(t *testing.T) {
	a, b := sedov(0, 2), sedov(1, 2)
	clean := a + b
	rows := slices.Collect(strings.Lines(without("#", clean)))
	reversed := slices.Clone(rows)
	slices.Reverse(reversed)
	prefixed := func(prefix string) string { return prefix + strings.ReplaceAll(clean, "\n", "\n"+prefix) }
	want := must(readAll(openText(clean)))
	for name, text := range map[string]string{
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"quoted":           `"` + strings.NewReplacer(" ", `","`, "\n", "\"\n\"").Replace(without("#", clean)),
		"tabs":             strings.ReplaceAll(clean, " ", "\t"),
		"aligned":          strings.ReplaceAll(clean, " ", "   "),
		"commas":           strings.ReplaceAll(strings.ReplaceAll(clean, "# stic", "stic"), " ", ","),
		"bare semicolons":  strings.ReplaceAll(without("#", clean), " ", ";"),
		"byte-order marks": "\ufeff" + a + "\ufeff" + b,
		"UTF-16":           must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"blank lines":      strings.ReplaceAll(clean, "\n", "\n\n \n"),
		"titles":           "Run 3 of 12, on 2 nodes\n[node1:123] Warning: no fabric\n" + a + "Second rank\n" + b,
		"mpirun's prefix":  prefixed("[1,0]<stdout>:"),
		"srun's prefix":    prefixed(" 0: "),
		"upper case":       strings.ToUpper(clean),
		"no header":        without("# ", clean),
		"no footer":        without("##", clean),
		"rows only":        strings.TrimSpace(without("#", clean)),
		"repeated header":  strings.Replace(clean, rows[9], header+rows[9], 1),
		"sorted":           strings.Join(slices.Sorted(strings.Lines(clean)), ""),
		"reversed":         strings.Join(reversed, ""),
		"twice":            clean + clean,
		"twice, rows only": without("#", clean+clean),
		"gzip members":     gzipped(a) + gzipped(b),
		"extra column":     edit(clean, func(f []string) []string { return slices.Insert(f, 3, "rid") }),
		"reordered":        a + edit(b, func(f []string) []string { f[4], f[5] = f[5], f[4]; return f }),
		"fewer columns":    edit(clean, func(f []string) []string { return slices.Delete(f[:13], 1, 3) }),
		"floats":           edit(clean, func(f []string) []string { return onRows(f, 12, f[12]+".0") }),
		"sloppy sum":       edit(clean, func(f []string) []string { return onRows(onRows(f, 13, "-1.5"), 1, "-") }),
	} {
		if got, err := readAll(openText(text)); err != nil || got != want {
			t.Errorf("%s: differs from the clean log; error %v", name, err)
		}
	}
}

func onRows(fields []string, column int, value string) []string {
	if fields[0] != "stic" {
		fields[column] = value
	}
	return fields
}

func TestTwoStepsInOneFile(t *testing.T) {
	text := sedov(0, 1) + sedov(0, 2) + sedov(1, 1) + sedov(1, 2)
	want := must(readAll(openText(sedov(0, 1)+sedov(1, 1)))) + must(readAll(openText(sedov(0, 2)+sedov(1, 2))))
	for name, files := range map[string]map[string]string{
		"plain":         {"all.dat": text},
		"gzip":          {"all.dat.gz": gzipped(text)},
		"SWIFT's names": {swiftName(0, 1): sedov(0, 1) + sedov(0, 2), swiftName(1, 1): sedov(1, 1) + sedov(1, 2)},
	} {
		if got, err := readAll(mpiuse.Open([]string{folder(t, files)}, mpiuse.Options{})); err != nil || got != want {
			t.Errorf("%s: differs from the separate steps; error %v", name, err)
		}
	}
}

func TestTheSameLogGivenTwice(t *testing.T) {
	a, b := sedov(0, 2), sedov(1, 2)
	dir := folder(t, map[string]string{swiftName(0, 2): a, swiftName(1, 2): b, swiftName(1, 2) + ".gz": gzipped(b), "all": a + b})
	got, err := readAll(mpiuse.Open([]string{dir, dir + "/" + swiftName(0, 2), dir + "/all"}, mpiuse.Options{}))
	if err != nil || got != must(readAll(openText(a+b))) {
		t.Errorf("differs from one copy; error %v", err)
	}
}

const (
	send = "10 0 0 1 0 1 send 23 xv 9 1 5 100 0\n"
	recv = "20 0 0 1 1 0 recv 24 xv 9 1 5 100 0\n"
)

func TestLogsFromScripts(t *testing.T) {
	const never = " 9223372036854775807\n"
	for text, want := range map[string]string{
		header + send + recv: "1 0 1 true xv 5 100 10" + never + "1 1 0 false xv 5 100 20" + never,
		send + send:          "1 0 1 true xv 5 100 10" + never + "1 0 1 true xv 5 100 10" + never,
		send + "30 0 0 1 0 1 send 23 xv 9 0 5 0 0":      "1 0 1 true xv 5 100 10 30\n",
		strings.Replace(send, "xv", "a\x1b;;;;;;;;", 1): `1 0 1 true a\x1b;;;;;;;; 5 100 10` + never,
	} {
		if got, err := readAll(openText(text)); got != want {
			t.Errorf("%q gave %q, error %v", text, got, err)
		}
	}
}

func TestFaultsNameFileAndLine(t *testing.T) {
	a, b := sedov(0, 1), sedov(1, 1)
	head := func(text string, n int) string { return strings.Join(slices.Collect(strings.Lines(text))[:n], "") }
	bad := func(old, with string) string { return header + recv + strings.Replace(send, old, with, 1) }
	for name, c := range map[string][]string{
		"cut in a row":          {a + head(b, 9) + "51 22", "stdin:73:", "cut"},
		"cut in the last field": {strings.TrimSpace(head(a, 50)), "stdin:50:", "cut"},
		"cut in the last rank":  {a + head(b, 9), "stdin:72:", "cut"},
		"cut in the first rank": {head(a, 50), "stdin:50:", "cut"},
		"cut before another":    {head(a, 9) + b, "stdin:9:", "cut"},
		"cut gzip":              {gzipped(a)[:500], "stdin", "cut short"},
		"lost row":              {without("51331722 ", a), "stdin:58:", "counts 28 requests but 27"},
		"lost field":            {bad(" 5 100 0", " 100 0 "), "stdin:3:", "found 13"},
		"bad number":            {bad("100", "1O0"), "stdin:3:", `size is "1O0"`},
		"bad first row":         {strings.Replace(send, "10", "x", 1) + recv, "stdin:1:", "stic"},
		"thousands":             {bad("100", "1.000"), "stdin:3:", "size"},
		"huge rank":             {bad("0 1 send", "0 2000000000 send"), "stdin:3:", "otherrank", "131071"},
		"huge ticks":            {bad("10", "9000000000000000000"), "stdin:3:", "stic"},
		"huge size":             {bad("100", "9999999999999999"), "stdin:3:", "size"},
		"negative tag":          {bad(" 5 ", " -1 "), "stdin:3:", "tag"},
		"unknown type":          {bad("send", "bcast"), "stdin:3:", "send or recv"},
		"size mismatch":         {bad("100", "101"), "stdin:3:", "stdin:2", "size mismatch"},
		"completion's size":     {send + "30 0 20 1 0 1 send 23 xv 9 0 5 -7 0", "stdin:2:", "stdin:1", "size mismatch"},
		"completion alone":      {send + "30 0 19 1 0 1 send 23 xv 9 0 5 -100 0", "stdin:2:", "no post"},
		"missing column":        {strings.Replace(a, " tag ", " label ", 1), "stdin:1:", "no tag column"},
		"two runs":              {a + strings.ReplaceAll(a, " 283 ", " 9283 "), "stdin:65:", "stdin:2", "two runs"},
		"a copy that differs":   {a + strings.ReplaceAll(a, " 281 ", " 9281 "), "stdin:65:", "stdin:2", "two runs"},
		"long line":             {header + strings.Repeat("x", mpiuse.MaxLine+1), "stdin:2:", "64 KiB"},
		"binary":                {"PK\x03\x04\x00", "stdin:1:", "zip archive"},
		"empty":                 {"", "no mpiuse rows in stdin"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := readAll(openText(c[0]))
			wantError(t, err, c[1:]...)
		})
	}
}

// endless repeats a text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func TestEndlessInputIsRefused(t *testing.T) {
	for want, r := range map[string]io.Reader{
		"64 KiB":       &endless{text: strings.Repeat("\x00", 4096)},
		"100000 lines": &endless{text: strings.Repeat("y\n", 4096)},
		"200 times":    &endless{text: gzipped(strings.Repeat(send, 100_000))},
	} {
		_, err := mpiuse.Open([]string{"-"}, mpiuse.Options{Stdin: r})
		wantError(t, err, want)
	}
}
