package patch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const noFile = "/dev/null"

func parseUnified(s *scanner) (files []File, err error) {
	commit := 0
	for !s.done() {
		line := s.peek(0)
		file := File{commit: commit}
		switch {
		case opensCommit(line):
			s.skipMessage()
			commit++
			continue
		case hasPrefix(line, "diff --git "):
			err = gitFile(s, &file)
		case atHeader(s):
			err = unifiedFile(s, &file)
		case hasPrefix(line, "+++ "), hasPrefix(line, "--- ") && hasPrefix(s.peek(1), "+++ "):
			err = s.fail("belongs to a header that is not a --- line, a +++ line and an @@ line")
		case opensEnvelope(line):
			err = s.fail("does not belong in a unified diff. Use one form for the whole patch")
		case hasPrefix(line, "Binary files "):
			err = s.fail("is a binary change, which needs git apply in a terminal")
		case hasPrefix(line, "@@"):
			err = s.fail("has no --- and +++ lines before it, or follows a line that does not start with a space, + or -")
		case len(files) > 0 && line != "-- " && line != "---" && hasPrefix(line, "+", "-"):
			err = s.fail("is outside any hunk: a line before it does not start with a space, + or -")
		case len(files) > 0 && s.stopsInHeader():
			err = s.fail(cutShort)
		default:
			s.at++ // a commit message, a code fence, an index line
			continue
		}
		if files = append(files, file); err != nil {
			return files, err
		}
	}
	return files, nil
}

// opensCommit reports whether a line starts a commit in the output of git
// format-patch, git log or git show.
func opensCommit(line string) bool {
	word, rest, _ := strings.Cut(line, " ")
	hash, _, _ := strings.Cut(rest, " ")
	return (word == "From" || word == "commit") && len(hash) >= 40 && strings.Trim(hash, "0123456789abcdef") == ""
}

// skipMessage passes over a commit's message, whose lines can look like a hunk's.
func (s *scanner) skipMessage() {
	for s.at++; !s.done() && !hasPrefix(s.peek(0), "diff --git ") && !atHeader(s); {
		s.at++
	}
}

func atHeader(s *scanner) bool {
	return hasPrefix(s.peek(0), "--- ") && hasPrefix(s.peek(1), "+++ ") && hasPrefix(s.peek(2), "@@")
}

// gitFile reads git's extended header, which alone describes a rename or an
// empty file.
func gitFile(s *scanner, file *File) error {
	names, _ := s.take("diff --git ")
	if half := len(names) / 2; half > 0 && names[half] == ' ' {
		file.Path = sharedPath(unquote(names[:half]), unquote(names[half+1:]))
	}
	file.FromGit = true
	blobs, similarity := "", "100%"
	for {
		if line := s.peek(0); hasPrefix(line, "old mode ", "copy from ", "GIT binary patch", "Binary files ") ||
			hasPrefix(line, "new file mode ", "index ") && (strings.HasSuffix(line, " 120000") || strings.HasSuffix(line, " 160000")) {
			return s.fail("belongs to a mode change, link, copy or binary change, which needs git apply in a terminal")
		} else if mode, ok := s.take("new file mode "); ok {
			file.Op, file.Executable = Add, mode == "100755"
		} else if _, ok := s.take("deleted file mode "); ok {
			file.Op = Delete
		} else if from, ok := s.take("rename from "); ok {
			file.Path = unquote(from)
		} else if to, ok := s.take("rename to "); ok {
			file.To = unquote(to)
		} else if hashes, ok := s.take("index "); ok {
			blobs = hashes
		} else if share, ok := s.take("similarity index "); ok {
			similarity = share
		} else if _, ok := s.take("dissimilarity index "); !ok {
			break
		}
	}
	switch {
	case atHeader(s):
		return unifiedFile(s, file)
	case s.done() && (s.unended || file.Op == Add && blobs == ""), similarity != "100%", !namesOnlyEmptyBlobs(blobs):
		return fmt.Errorf("git's header for %s promises more than follows it, so the patch may have been cut short. Send it whole, ending in a line break", file.Path)
	}
	return nil
}

// namesOnlyEmptyBlobs reports whether git's index line has, on both sides, the
// hash of no file or of an empty one.
func namesOnlyEmptyBlobs(line string) bool {
	const emptySHA1, emptySHA256 = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391", "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813"
	hashes, _, _ := strings.Cut(line, " ")
	for hash := range strings.SplitSeq(hashes, "..") {
		if strings.Trim(hash, "0") != "" && !strings.HasPrefix(emptySHA1, hash) && !strings.HasPrefix(emptySHA256, hash) {
			return false
		}
	}
	return true
}

func unifiedFile(s *scanner, file *File) error {
	before, _ := s.take("--- ")
	after, _ := s.take("+++ ")
	// diff -N names an absent file too, and dates it at the start of 1970.
	switch _, oldCount, newCount, _ := parseRange(s.peek(0)); {
	case oldCount == 0 && datedAtEpoch(before):
		before = noFile
	case newCount == 0 && datedAtEpoch(after):
		after = noFile
	}
	before, after = unquote(before), unquote(after)
	var named string
	switch old, current := stripSides(before, after); {
	case before == noFile:
		file.Op, named = Add, current
	case after == noFile:
		file.Op, named = Delete, old
	default:
		named = current // differing names, as in x.orig and x, are no rename
	}
	// Git's own header knows the prefixes better.
	if file.To == "" && (file.Path == "" || !strings.HasSuffix(after, file.Path) && !strings.HasSuffix(before, file.Path)) {
		file.Path = named
	}
	for hasPrefix(s.peek(0), "@@") {
		hunk, oldCount, newCount := s.heading()
		quotes, declared := oldCount > 0, counts{oldCount, newCount}
		counted := 0
		blanks := s.body(&hunk, func() bool {
			for _, line := range hunk.Lines[counted:] {
				if line.Kind != '+' {
					oldCount--
				}
				if line.Kind != '-' {
					newCount--
				}
			}
			counted = len(hunk.Lines)
			// Counts are often wrong, so they decide only what the lines cannot:
			// whether "--- " and "+++ " are the hunk's last two lines or the next
			// header, and whether "-- " is a removed line or a mail's signature.
			lastTwo := oldCount == 1 && newCount == 1
			return atHeader(s) && !lastTwo || s.peek(0) == "-- " && oldCount == 0 && newCount == 0
		})
		hunk.dropStrayBlanks(declared)
		if len(hunk.Lines) == 0 {
			return s.fail("should be a hunk's first line, starting with a space, + or -")
		}
		if quotes && file.Op == Update && len(hunk.old()) == 0 {
			return s.fail("should be the hunk's context, starting with a space")
		}
		if err := s.checkEnd(file, &hunk, declared, blanks); err != nil {
			return err
		}
		file.Hunks = append(file.Hunks, hunk)
	}
	return nil
}

// dropStrayBlanks removes lines of spaces that follow all the declared lines.
func (h *Hunk) dropStrayBlanks(declared counts) {
	extra := len(h.old()) - declared.before
	if declared.before < 0 || extra <= 0 || len(h.Lines)-h.count('-')-declared.after != extra {
		return
	}
	kept := len(h.Lines) - extra
	if !slices.ContainsFunc(h.Lines[kept:], func(line Line) bool { return line.Kind != ' ' || strings.TrimSpace(line.Text) != "" }) {
		h.Lines = h.Lines[:kept]
	}
}

// parseRange reads "@@ -1,2 +3,4 @@". start counts the lines before the hunk.
func parseRange(header string) (start, oldCount, newCount int, ok bool) {
	fields := strings.Fields(header)
	if len(fields) < 3 {
		return -1, -1, -1, false
	}
	start, oldCount, oldOK := parseSide(fields[1], "-")
	_, newCount, newOK := parseSide(fields[2], "+")
	if !oldOK || !newOK {
		return -1, -1, -1, false
	}
	if oldCount > 0 {
		start = max(start-1, 0)
	}
	return start, oldCount, newCount, true
}

func parseSide(field, sign string) (line, count int, ok bool) {
	field, signed := strings.CutPrefix(field, sign)
	first, second, counted := strings.Cut(field, ",")
	if !counted {
		second = "1"
	}
	a, errA := strconv.ParseUint(first, 10, 30)
	b, errB := strconv.ParseUint(second, 10, 30)
	return int(a), int(b), signed && errA == nil && errB == nil
}

func datedAtEpoch(header string) bool {
	_, stamp, _ := strings.Cut(header, "\t")
	at, err := time.Parse("2006-01-02 15:04:05 -0700", stamp)
	return err == nil && at.Unix() == 0
}

// unquote drops a header's time stamp and undoes git's quoting.
func unquote(name string) string {
	name, _, _ = strings.Cut(name, "\t")
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

// sharedPath returns the path in both names of a git header, whose prefixes may
// be absent or any letter, or "" if they differ.
func sharedPath(before, after string) string {
	switch {
	case before == after:
		return before
	case strings.IndexByte(before, '/') == 1 && len(after) > 1 && before[1:] == after[1:]:
		return before[2:]
	}
	return ""
}

// stripSides removes git's a/ and b/, but only as a pair: a folder may be called a.
func stripSides(before, after string) (string, string) {
	if (before == noFile || hasPrefix(before, "a/")) && (after == noFile || hasPrefix(after, "b/")) {
		return strings.TrimPrefix(before, "a/"), strings.TrimPrefix(after, "b/")
	}
	return before, after
}
