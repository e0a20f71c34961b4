package match

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// needle is a literal, found by scanning for its rarest byte.
type needle struct {
	text   string // in lower case if fold is set
	fold   bool
	anchor byte
	offset int // of the anchor in text
}

// index returns where the needle next occurs, or len(text).
func (n *needle) index(text []byte, from int) int {
	for at := from + n.offset; at < len(text); at++ {
		skip := bytes.IndexByte(text[at:], n.anchor)
		at += skip
		start := at - n.offset
		if skip < 0 || start+len(n.text) > len(text) {
			break
		}
		if n.equal(text[start : start+len(n.text)]) {
			return start
		}
		if skip < crowded {
			at += n.skipByPair(text[start+1 : min(len(text), start+pairWindow)])
		}
	}
	return len(text)
}

// Where the anchor comes again within crowded bytes, stopping at each costs more
// than comparing two of the needle's bytes everywhere, for the next pairWindow.
const crowded, pairWindow = 32, 2 << 10

// skipByPair returns a number of leading places in text at which the needle does
// not start. It looks at eight places at a time.
func (n *needle) skipByPair(text []byte) (skipped int) {
	const ones, highs, lowers = 0x0101010101010101, 0x8080808080808080, 0x2020202020202020
	if len(text) < len(n.text) {
		return 0
	}
	firsts, lasts := uint64(n.text[0])*ones|lowers, uint64(n.text[len(n.text)-1])*ones|lowers
	for ends := text[len(n.text)-1:]; len(ends) >= 8 && len(text) >= 8; text, ends = text[8:], ends[8:] {
		differ := (binary.LittleEndian.Uint64(text) | lowers ^ firsts) | (binary.LittleEndian.Uint64(ends) | lowers ^ lasts)
		if same := (differ - ones) &^ differ & highs; same != 0 {
			return skipped + bits.TrailingZeros64(same)/8
		}
		skipped += 8
	}
	return skipped
}

func (n *needle) equal(text []byte) bool {
	for i, c := range text {
		if c != n.text[i] && (!n.fold || c-'A' > 'Z'-'A' || c+('a'-'A') != n.text[i]) {
			return false
		}
	}
	return true
}

// frequency estimates how often a byte occurs in ten thousand of source code.
func frequency(c byte) int {
	for i, group := range [...]string{" \te", "trnaisoc0", "ldupf,.\"()", "mxgbhv12=/_:", "ywkAESTRICO{}3468-"} {
		if strings.IndexByte(group, c) >= 0 {
			return [...]int{800, 350, 170, 90, 45}[i]
		}
	}
	if c >= utf8.RuneSelf || strings.IndexByte("JQZK~^`@#$?", c) >= 0 {
		return 4
	}
	return 18
}

// cost estimates the work of a scan: one pass for each needle, a comparison for
// each anchor, and a run of the DFA for each line that holds a short literal.
func cost(needles []needle) (total int) {
	if len(needles) == 0 {
		return dfaCost
	}
	for _, n := range needles {
		hits := frequency(n.anchor)
		total += 15 + hits + 8*hits>>min(3*(len(n.text)-1), 16)
	}
	return total
}

// dfaCost is that of running the DFA over everything.
const dfaCost = 1500

// needlesOf returns literals of which every match contains one, or none if
// looking for them would not pay.
func needlesOf(tree *syntax.Regexp) (needles []needle) {
	switch tree.Op {
	case syntax.OpLiteral:
		needles = literal(tree.Rune, tree.Flags&syntax.FoldCase != 0)
	case syntax.OpCapture, syntax.OpPlus:
		needles = needlesOf(tree.Sub[0])
	case syntax.OpConcat:
		for _, sub := range tree.Sub {
			needles = cheaper(needles, needlesOf(sub))
		}
	case syntax.OpAlternate:
		for _, sub := range tree.Sub {
			branch := needlesOf(sub)
			if len(branch) == 0 {
				return nil
			}
			needles = append(needles, branch...)
		}
	}
	return cheaper(nil, needles)
}

func cheaper(a, b []needle) []needle {
	if cost(b) < cost(a) {
		return b
	}
	return a
}

// literal picks the best piece of a literal. U+FFFD also matches undecodable
// bytes, and letters beyond ASCII have cases of other lengths, so pieces end there.
func literal(runes []rune, fold bool) (best []needle) {
	awkward := func(r rune) bool {
		return r == utf8.RuneError || fold && r >= utf8.RuneSelf && unicode.SimpleFold(r) != r
	}
	for piece := range strings.FieldsFuncSeq(string(runes), awkward) {
		if fold {
			piece = strings.ToLower(piece)
		}
		for offset := range min(len(piece), 64) {
			best = cheaper(best, anchoredAt(piece, offset, fold))
		}
	}
	return best
}

func anchoredAt(text string, offset int, fold bool) []needle {
	needles := []needle{{text, fold, text[offset], offset}}
	if !fold {
		return needles
	}
	if c := text[offset]; c >= 'a' && c <= 'z' {
		needles = append(needles, needle{text, fold, c - ('a' - 'A'), offset})
	}
	// The Kelvin sign and the long s are cases of k and s.
	for _, odd := range []string{"k\u212A", "s\u017F"} {
		if slices.Contains([]byte(text), odd[0]) {
			needles = append(needles, needle{text: odd[1:], anchor: odd[1]})
		}
	}
	return needles
}
