package mpiuse

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
)

// integer reads a whole number, also as numpy and pandas write one: 12.0 or
// 1.2e+01. It refuses 12.000, where the point may divide thousands.
func integer(f []byte) (int64, bool) {
	if v, err := strconv.Atoi(string(f)); err == nil {
		return int64(v), true
	}
	if point := bytes.IndexByte(f, '.'); point >= 0 && len(f)-point == 4 && !bytes.ContainsAny(f, "eE") {
		return 0, false
	}
	v, err := strconv.ParseFloat(string(f), 64)
	return int64(v), err == nil && v == math.Trunc(v) && math.Abs(v) < 1<<53
}

// readRow fills x.row, x.name and x.isubtype.
func (x *lexer) readRow(line []byte) error {
	l := x.layout
	if l == standard {
		l = standardWith(separatorOf(line))
	}
	x.fields = trimmed(split(x.fields[:0], line, l.separator), l.width)
	if len(x.fields) != l.width {
		return fmt.Errorf("expected a row of %d columns, found %d in %.60q; the file is cut or damaged here, or is no mpiuse log, so mend it or leave it out",
			l.width, len(x.fields), line)
	}
	f := fields{text: x.fields, layout: l}
	r := &x.row
	if x.skimming && x.inside {
		r.Step, r.Rank = int32(f.within(colStep, math.MinInt32, math.MaxInt32)), int32(f.within(colRank, 0, MaxRanks-1))
		return f.err
	}
	*r = Row{
		Stic: Ticks(f.within(colStic, -int64(MaxTicks), int64(MaxTicks))),
		Step: int32(f.within(colStep, math.MinInt32, math.MaxInt32)),
		Rank: int32(f.within(colRank, 0, MaxRanks-1)),
		Peer: int32(f.within(colPeer, 0, MaxRanks-1)),
		Send: f.isSend(),
		Post: f.within(colActivation, 0, 1) == 1,
		Tag:  int32(f.within(colTag, 0, math.MaxInt32)),
		Etic: Ticks(f.any(colEtic)), Sum: f.any(colSum), IType: int16(f.any(colIType)),
	}
	r.Dtic = Ticks(f.within(colDtic, -int64(MaxTicks), int64(MaxTicks)))
	if r.Post {
		r.Size = f.within(colSize, 0, MaxSize)
	} else {
		size := f.within(colSize, -MaxSize, MaxSize)
		r.Size = max(size, -size)
	}
	x.name, x.isubtype = f.get(colSubtype), int(int16(f.any(colISubtype)))
	if len(x.name) == 0 {
		f.refuse(colSubtype, "a name")
	}
	return f.err
}

// fields converts the fields of one row, and keeps the first error.
type fields struct {
	text   [][]byte
	layout *layout
	err    error
}

func (f *fields) get(c column) []byte {
	if at := f.layout.at[c]; at >= 0 {
		return f.text[at]
	}
	return nil
}

func (f *fields) refuse(c column, want string) {
	if f.err == nil {
		f.err = fmt.Errorf("%s is %.40q; expected %s", columnNames[c], f.get(c), want)
	}
}

// within reads a column that matters. It is 0 if the layout lacks it.
func (f *fields) within(c column, least, most int64) int64 {
	if f.layout.at[c] < 0 {
		return 0
	}
	v, ok := integer(f.get(c))
	if !ok || v < least || v > most {
		f.refuse(c, fmt.Sprintf("a whole number within the limits of %d and %d", least, most))
	}
	return v
}

// any reads a column that nothing depends on. Scripts put a dash or a fraction
// there, but letters mean damage.
func (f *fields) any(c column) int64 {
	text := f.get(c)
	v, ok := integer(text)
	if ok {
		return v
	}
	if _, err := strconv.ParseFloat(string(text), 64); err != nil && len(bytes.Trim(text, "-0123456789")) > 0 {
		f.refuse(c, "a number")
	}
	return 0
}

func (f *fields) isSend() bool {
	text := f.get(colType)
	send := bytes.EqualFold(text, []byte("send"))
	if !send && !bytes.EqualFold(text, []byte("recv")) {
		f.refuse(colType, "send or recv")
	}
	return send
}
