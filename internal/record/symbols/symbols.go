// Package symbols turns addresses in an ELF file into functions and lines.
package symbols

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/ianlancetaylor/demangle"

	"github.com/mpistalls/mpistalls/traffic"
)

// Resolve finds the calls that return to these virtual addresses of an object.
// What the file cannot tell stays an offset, so every address gets a site.
func Resolve(object string, addresses []uint64) (sites []traffic.Site) {
	for _, address := range addresses {
		sites = append(sites, traffic.Site{Object: object, Offset: address})
	}
	defer func() { _ = recover() }() // debug/elf and debug/dwarf may panic on a damaged file.
	file, err := elf.Open(object)
	if err != nil {
		return sites
	}
	defer file.Close() //nolint:errcheck // it is only read
	table, _ := file.DynamicSymbols()
	if debug := separateDebug(object, file); debug != nil {
		defer debug.Close() //nolint:errcheck // it is only read
		file = debug
	}
	static, _ := file.Symbols()
	addSymbols(append(table, static...), addresses, sites)
	if data, err := file.DWARF(); err == nil {
		addLines(data, addresses, sites)
	}
	return sites
}

// addSymbols never takes the nearest symbol for a function that has none of its own.
// A library has far more symbols than calls, so it is the calls that are sorted.
func addSymbols(table []elf.Symbol, addresses []uint64, sites []traffic.Site) {
	sorted, holders := slices.Sorted(slices.Values(addresses)), map[uint64]elf.Symbol{}
	for _, s := range table {
		i, _ := slices.BinarySearch(sorted, s.Value+1) // A call may be a function's last instruction.
		for ; elf.ST_TYPE(s.Info) == elf.STT_FUNC && i < len(sorted) && sorted[i] <= s.Value+s.Size; i++ {
			holders[sorted[i]] = s
		}
	}
	for i, address := range addresses {
		if s, found := holders[address]; found {
			sites[i].Function, sites[i].Offset = readable(s.Name), address-s.Value
		}
	}
}

func readable(name string) string {
	return demangle.Filter(name, demangle.NoParams, demangle.NoTemplateParams)
}

// separateDebug opens the file that holds a stripped object's debug information, as gdb finds it.
func separateDebug(object string, file *elf.File) *elf.File {
	const root, noteHeader = "/usr/lib/debug", 16
	if file.Section(".debug_info") != nil {
		return nil
	}
	if note := section(file, ".note.gnu.build-id"); len(note) > noteHeader+1 {
		id := hex.EncodeToString(note[noteHeader:])
		if debug, err := elf.Open(fmt.Sprintf("%s/.build-id/%s/%s.debug", root, id[:2], id[2:])); err == nil {
			return debug
		}
	}
	link := section(file, ".gnu_debuglink")
	name, rest, _ := bytes.Cut(link, []byte{0})
	if len(rest) < crc32.Size {
		return nil
	}
	dir := filepath.Dir(object)
	for _, place := range []string{dir, filepath.Join(dir, ".debug"), filepath.Join(root, dir)} {
		path := filepath.Join(place, string(name))
		if sum, err := checksum(path); err == nil && sum == file.ByteOrder.Uint32(rest[len(rest)-crc32.Size:]) {
			debug, _ := elf.Open(path)
			return debug
		}
	}
	return nil
}

func section(file *elf.File, name string) (data []byte) {
	if s := file.Section(name); s != nil {
		data, _ = s.Data()
	}
	return data
}

func checksum(path string) (uint32, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close() //nolint:errcheck // it is only read
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, file)
	return sum.Sum32(), err
}
