package outfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/mpistalls/mpistalls/mpiuse"
)

func TestRenew(t *testing.T) {
	for _, c := range []struct {
		name, before string
		ours         Ours
		fails        error
		after        string
	}{
		{"an empty file", "", nil, nil, "kind new"},
		{"the same kind", "kind old", StartsWith("kind"), nil, "kind new"},
		{"another kind", "# stic etic", StartsWith("kind"), nil, "# stic etic"},
		{"output that is never ours", "kind old", nil, nil, "kind old"},
		{"the same bytes", "kind new", nil, nil, "kind new"},
		{"the same bytes and more", "kind new, mine", nil, nil, "kind new, mine"},
		{"fewer of the same bytes", "kind", nil, nil, "kind"},
		{"a failure halfway", "kind old", StartsWith("kind"), errors.New("broke"), "kind old"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
			if err := errors.Join(os.WriteFile(file, []byte(c.before), 0o600), os.Symlink(file, link)); err != nil {
				t.Fatal(err)
			}
			err := Renew(link, c.ours, func(w io.Writer) error {
				_, err := io.WriteString(w, "kind new")
				return errors.Join(err, c.fails)
			})
			after, _ := os.ReadFile(file)
			entries, _ := os.ReadDir(dir)
			if info, _ := os.Stat(file); info.Mode().Perm() != 0o600 {
				t.Errorf("a private file became %v", info.Mode())
			}
			if string(after) != c.after || (err == nil) != (c.after == "kind new") || len(entries) != 2 {
				t.Errorf("the file holds %q, the folder %v, and the error is %v", after, entries, err)
			}
		})
	}
}

func TestTheNameChoosesTheCompression(t *testing.T) {
	const row = "1 1 0 7 0 1 send 23 xv 9 1 7 8 8\n"
	for name, magic := range map[string]string{"a.dat": row, "a.gz": "\x1f\x8b", "a.zst": "\x28\xb5"} {
		path := filepath.Join(t.TempDir(), "new", name)
		err := Write(path, func(w io.Writer) error { _, err := io.WriteString(w, row); return err })
		if err != nil || Check(path, StartsWith(magic)) != nil {
			t.Fatalf("%s does not start with %q; error %v", name, magic, err)
		}
		if logs, err := mpiuse.Open([]string{path}, mpiuse.Options{}); err != nil || logs.Steps()[0] != 7 {
			t.Errorf("%s does not read back: %v", name, err)
		}
	}
}
