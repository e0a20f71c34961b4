package stdio

import (
	"bufio"
	"errors"
	"regexp"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// maxLine is the longest message that is served.
	maxLine = mcp.DefaultMaxLineLength
	// keptEnd is how much of each end of a longer one is kept, to find its id in.
	keptEnd = 1 << 10
)

// readLine returns the next line, and any error that ended it. Of a line over
// maxLine it returns only the two ends, joined, and whole is false.
func readLine(in *bufio.Reader) (line []byte, whole bool, err error) {
	whole = true
	for {
		part, err := in.ReadSlice('\n')
		if line = append(line, part...); len(line) > maxLine {
			line, whole = append(line[:keptEnd], line[len(line)-keptEnd:]...), false
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, whole, err
		}
	}
}

// idOfLongLine returns the id of a message that is too long to parse, as JSON, or
// null. Clients write it before or after the params, beside members that are strings.
func idOfLongLine(ends []byte) string {
	const (
		id     = `\s*"id"\s*:\s*(-?\d+|"[^"\\]*")\s*`
		member = `\s*"\w+"\s*:\s*"[^"\\]*"\s*`
	)
	head, tail := ends[:keptEnd], ends[len(ends)-keptEnd:]
	if found := regexp.MustCompile(`^\s*\{(?:` + member + `,)*` + id + `,`).FindSubmatch(head); found != nil {
		return string(found[1])
	}
	if found := regexp.MustCompile(`,` + id + `(?:,` + member + `)*\}\s*$`).FindSubmatch(tail); found != nil {
		return string(found[1])
	}
	return "null"
}
