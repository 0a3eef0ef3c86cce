package symbols

import (
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/mpistalls/mpistalls/traffic"
)

// addLines reads each compilation unit that holds a call once, and no other.
func addLines(data *dwarf.Data, addresses []uint64, sites []traffic.Site) {
	for r := data.Reader(); ; r.SkipChildren() {
		entry, err := r.Next()
		if err != nil || entry == nil {
			return
		}
		u := unit{data: data, entry: entry, frames: map[uint64][]*dwarf.Entry{}}
		ranges, _ := data.Ranges(entry)
		for _, address := range addresses {
			if covers(ranges, address-1) { // A return address may belong to the next line.
				u.frames[address-1] = nil
			}
		}
		if len(u.frames) == 0 || !u.load() {
			continue
		}
		for i, address := range addresses {
			if _, inside := u.frames[address-1]; inside {
				u.locate(address-1, &sites[i])
			}
		}
	}
}

// covers leaves out a range at 0, where a linker puts the code that it dropped.
func covers(ranges [][2]uint64, pc uint64) bool {
	return slices.ContainsFunc(ranges, func(r [2]uint64) bool { return 0 < r[0] && r[0] <= pc && pc < r[1] })
}

type unit struct {
	data   *dwarf.Data
	entry  *dwarf.Entry
	files  []*dwarf.LineFile
	lines  map[uint64]dwarf.LineEntry
	frames map[uint64][]*dwarf.Entry // by address: its function, then those inlined into it
}

func (u *unit) load() bool {
	table, err := u.data.LineReader(u.entry)
	if err != nil || table == nil {
		return false
	}
	// LineReader.SeekPC would miss rows: it takes the sequences of a table to be in order.
	u.lines = map[uint64]dwarf.LineEntry{}
	for row, next := (dwarf.LineEntry{EndSequence: true}), (dwarf.LineEntry{}); table.Next(&next) == nil; row = next {
		for pc := range u.frames {
			if !row.EndSequence && row.Address <= pc && pc < next.Address {
				u.lines[pc] = row
			}
		}
	}
	u.files = table.Files()

	r := u.data.Reader()
	r.Seek(u.entry.Offset)
	_, _ = r.Next() // the unit itself
	for e, _ := r.Next(); e != nil && e.Tag != dwarf.TagCompileUnit; e, _ = r.Next() {
		if e.Tag != dwarf.TagSubprogram && e.Tag != dwarf.TagInlinedSubroutine {
			continue
		}
		ranges, _ := u.data.Ranges(e)
		for pc := range u.frames {
			if covers(ranges, pc) {
				u.frames[pc] = append(u.frames[pc], e)
			}
		}
	}
	return true
}

// locate names the innermost function that is the program's own. MPI's C++ layer is inlined from headers.
func (u *unit) locate(pc uint64, site *traffic.Site) {
	row := u.lines[pc]
	file, line := row.File, row.Line
	for _, frame := range slices.Backward(u.frames[pc]) {
		name := u.name(frame)
		if frame.Tag == dwarf.TagSubprogram || !strings.HasPrefix(name, "MPI::") {
			// A symbol has the namespace and class that a plain name lacks.
			if name != "" && (frame.Tag != dwarf.TagSubprogram || !strings.Contains(site.Function, "::")) {
				site.Function = name
			}
			break
		}
		index, _ := frame.Val(dwarf.AttrCallFile).(int64)
		called, _ := frame.Val(dwarf.AttrCallLine).(int64)
		file, line = u.files[index], int(called)
	}
	if file != nil && line > 0 {
		site.File, site.Line = file.Name, line
	}
}

// name follows an inlined or out-of-line copy back to its declaration.
func (u *unit) name(e *dwarf.Entry) (name string) {
	const mostHops = 8 // real chains have two; a damaged one may be a loop
	for hops := 0; e != nil && hops < mostHops; hops++ {
		if mangled, _ := e.Val(dwarf.AttrLinkageName).(string); strings.HasPrefix(mangled, "_Z") {
			return readable(mangled)
		}
		if plain, found := e.Val(dwarf.AttrName).(string); found {
			name = plain
		}
		origin, found := e.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
		if !found {
			if origin, found = e.Val(dwarf.AttrSpecification).(dwarf.Offset); !found {
				break
			}
		}
		r := u.data.Reader()
		r.Seek(origin)
		e, _ = r.Next()
	}
	return name
}
