package probe

import (
	"slices"

	"github.com/mpistalls/mpistalls/traffic"
)

func (d *decoder) run(parts uint64) {
	if d.inside || parts == 0 || parts > maxParts {
		d.fail("a run of tests is out of place")
		return
	}
	r := run{Parts: int64(parts), Enter: d.time + int64(d.number())}
	r.Exit, r.Work = r.Enter+int64(d.number()), int64(d.number())
	for i := range parts {
		part := &r.Part[i]
		part.Site, part.Count, part.Inside = int64(d.number()), int64(d.number()), int64(d.number())
	}
	d.emitRun(&r)
}

// emitRun divides a run among its parts, by the time inside each. The figures of
// an open run were read one by one, so they are bounded rather than checked.
func (d *decoder) emitRun(r *run) {
	c := &d.call
	d.advance(uint64(r.Enter - d.time))
	start := d.time
	d.advance(uint64(max(r.Exit, r.Enter) - r.Enter))
	work := min(max(r.Work, 0), d.time-start)
	start, c.Worked = start+work, traffic.Time(work)
	if len(c.Awaited) > 1 {
		slices.Sort(c.Awaited)
		c.Awaited = slices.Compact(c.Awaited)
	}
	parts, span := r.Part[:min(r.Parts, maxParts)], d.time-start
	var inside float64
	for _, part := range parts {
		inside += float64(max(part.Inside, 1))
	}
	for i, part := range parts {
		end := min(d.time, start+int64(float64(span)*(float64(max(part.Inside, 1))/inside)))
		if i == len(parts)-1 {
			end = d.time
		}
		d.place(uint64(part.Site))
		c.Enter, c.Exit, c.Count = d.view.time(start), d.view.time(end), max(part.Count, 1)
		c.Inside = min(traffic.Time(max(part.Inside, 0)), c.Exit-c.Enter)
		d.emit()
		start, c.StarvedBefore, c.SleptBefore, c.Worked = end, 0, 0, 0
	}
	d.reset()
}
