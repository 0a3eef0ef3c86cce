package words

import (
	"testing"
)

func TestWords(t *testing.T) {
	for _, c := range [][2]string{
		{Count(1, "launch"), "1 launch"},
		{Count(2, "launch"), "2 launches"},
		{Count(int64(1280), "pass"), "1,280 passes"},
		{Times(2), "twice"},
		{Times(3), "3 times"},
		{Numbered("rank", []int{3}), "rank 3"},
		{Numbered("rank", []int{0, 1, 2, 3, 4}), "ranks 0, 1, 2, 3 and 4"},
		{Numbered("rank", []int{0, 1, 2, 3, 4, 5}), "ranks 0, 1, 2, 3 and 2 more"},
		{Ranges([]int{0, 4, 5, 6, 14}), "0, 4-6, 14"},
		{Ranges([]int{0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 25}), "0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, ..., 24-25"},
		{Printable("µ \x1b[2J\u202e\n"), "µ ?[2J??"},
		{Elide("abcde", 5), "abcde"},
		{Elide("abcdef", 5), "ab…ef"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
