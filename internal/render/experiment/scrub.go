package experiment

import (
	"net"
	"os"
	"os/user"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	// A path is anything with a slash that is no ratio.
	pathLike = regexp.MustCompile(`[^\s=:,;'"()]*/[^=:,;'"()\s]*`)
	ratio    = regexp.MustCompile(`^([\d.]+/[\d.]+|\w*B/s\.?)$`)
	address  = regexp.MustCompile(`\b\d{1,3}(\.\d{1,3}){3}\b`)
	// These launcher options name hosts, which need not have run a rank.
	hostOption = regexp.MustCompile(`^(-H|-w|-x|--?hosts?|--nodelist|--exclude)([= ]|$)`)
)

// A scrubber takes host names, addresses, the user's name and folders out of text.
// The nil scrubber changes nothing.
type scrubber struct{ names *regexp.Regexp }

func newScrubber(hosts []string) *scrubber {
	names := slices.Clone(hosts)
	if host, err := os.Hostname(); err == nil {
		names = append(names, host)
	}
	if u, err := user.Current(); err == nil && u.Username != "root" {
		names = append(names, u.Username)
	}
	for _, name := range names {
		if short, _, _ := strings.Cut(name, "."); net.ParseIP(name) == nil {
			names = append(names, short)
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	slices.Sort(names)
	slices.Reverse(names) // so that a full name comes before its first part
	for i := range names {
		names[i] = regexp.QuoteMeta(names[i])
	}
	return &scrubber{regexp.MustCompile(`(?i)\b(` + strings.Join(slices.Compact(names), "|") + `)\b(\.[a-z][\w-]*)*`)}
}

// text keeps the last element of a path, which says what the file is.
func (s *scrubber) text(text string) string {
	if s == nil {
		return text
	}
	text = pathLike.ReplaceAllStringFunc(text, func(p string) string {
		if ratio.MatchString(p) {
			return p
		}
		return "PATH/" + path.Base(p)
	})
	return s.names.ReplaceAllString(address.ReplaceAllString(text, "ADDRESS"), "NAME")
}

// value scrubs a flag's or a variable's value, whose paths may hold spaces.
func (s *scrubber) value(v string) string {
	if s == nil || !strings.Contains(v, "/") {
		return s.text(v)
	}
	const space = "\x00"
	return strings.ReplaceAll(s.text(strings.ReplaceAll(v, " ", space)), space, " ")
}

// args scrubs replay's arguments, which have the form --flag=value.
func (s *scrubber) args(args []string) []string {
	if s == nil {
		return args
	}
	var clean []string
	hostsFollow := false
	for _, arg := range args {
		flag, value, _ := strings.Cut(arg, "=")
		if flag == "--launcher-arg" {
			option := hostOption.FindString(value)
			switch {
			case hostsFollow:
				arg, hostsFollow = flag+"=HOSTS", false
			case option == "-x": // Open MPI's way to pass a variable
			case option != "" && option == value:
				hostsFollow = true
			case option != "":
				arg = flag + "=" + option + "HOSTS"
			}
		}
		clean = append(clean, s.value(arg))
	}
	return clean
}
