package record

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/mpistalls/mpistalls/internal/record/probe"
	"github.com/mpistalls/mpistalls/internal/record/symbols"
	"github.com/mpistalls/mpistalls/internal/words"
	"github.com/mpistalls/mpistalls/traffic"
)

// A siteTable holds the sites that the ranks of one host have resolved: by the
// path and fingerprint of an object, then by address.
type siteTable map[string]map[uint64]place

type place struct {
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Offset   uint64 `json:"offset"`
}

func sitesPath(dir, host string) string {
	return filepath.Join(dir, "sites-"+url.PathEscape(host)+".json")
}

// read adds a host's file to the table. A job that still runs, or was killed whole, has none.
func (t siteTable) read(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	var found siteTable
	if err := json.Unmarshal(data, &found); err != nil {
		return kind.Damaged(path, err)
	}
	for object, places := range found {
		for address, p := range places {
			t.add(object, address, p)
		}
	}
	return nil
}

func (t siteTable) add(object string, address uint64, p place) {
	if t[object] == nil {
		t[object] = map[uint64]place{}
	}
	t[object][address] = p
}

// fingerprint changes when a file is rebuilt, and is the same on hosts that share it.
func fingerprint(object string) string {
	info, err := os.Stat(object)
	if err != nil || !info.Mode().IsRegular() {
		return "missing"
	}
	return fmt.Sprintf("%d@%d", info.Size(), info.ModTime().UnixNano())
}

func (r *Rank) objectKey(object string) string { return object + " " + r.Objects[object] }

// resolve adds the sites that the table lacks, from objects that are still the ones that ran.
func (t siteTable) resolve(r *Rank, sites []probe.Site) (added bool) {
	lacking := map[string][]uint64{}
	for _, s := range sites {
		if _, known := t[r.objectKey(s.Object)][s.Address]; !known && s.File == "" {
			lacking[s.Object] = append(lacking[s.Object], s.Address)
		}
	}
	for object, addresses := range lacking {
		if now := fingerprint(object); now != r.Objects[object] || now == "missing" {
			continue
		}
		for i, s := range symbols.Resolve(object, addresses) {
			t.add(r.objectKey(object), addresses[i], place{s.Function, s.File, s.Line, s.Offset})
		}
		added = true
	}
	return added
}

// A siteIndex gives each line of the program one number, on all ranks.
type siteIndex struct {
	table   siteTable
	numbers map[traffic.Site]int32
	sites   []traffic.Site
}

// number returns the index of each of a member's sites.
func (x *siteIndex) number(m *member) (numbers []int32) {
	x.table.resolve(&m.Rank, m.process.Sites)
	for _, s := range m.process.Sites {
		site := traffic.Site{Function: s.Symbol, File: s.File, Line: s.Line, Offset: s.Address, Object: s.Object}
		if p, known := x.table[m.objectKey(s.Object)][s.Address]; known && s.File == "" {
			site.Function, site.File, site.Line, site.Offset = p.Function, p.File, p.Line, p.Offset
		}
		site.Function, site.File, site.Object = words.Printable(site.Function), words.Printable(site.File), words.Printable(site.Object)
		if site.File != "" {
			site.Offset = 0 // A compiler makes several copies of one line.
		}
		if _, known := x.numbers[site]; !known {
			x.numbers[site], x.sites = int32(len(x.sites)), append(x.sites, site)
		}
		numbers = append(numbers, x.numbers[site])
	}
	return numbers
}
