package mask

import (
	"regexp"
	"strings"
	"sync"
)

// A rule finds secrets by what stands around them. Its pattern is compiled and
// run only for text that holds one of its cues, which few commands do.
type rule struct {
	cues    []cue
	pattern func() *regexp.Regexp
	// add is given the first group that took part in a match.
	add func(f *finder, group span)
}

type cue struct {
	text  string // in lower case
	bytes byteSet
}

// byteSet has a bit for each byte of a text, and some bytes share one. It shows at
// once that a short command lacks most cues.
type byteSet uint64

func bytesOf(text string) (set byteSet) {
	for i := range len(text) {
		set |= 1 << (text[i] % 64)
	}
	return set
}

func newRule(add func(*finder, span), pattern string, cues ...string) rule {
	r := rule{cues: make([]cue, len(cues)), pattern: sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) }), add: add}
	for i, text := range cues {
		r.cues[i] = cue{text, bytesOf(text)}
	}
	return r
}

// inside is a rule whose group is the secret.
func inside(pattern string, cues ...string) rule {
	return newRule(func(f *finder, group span) {
		if !isCode(f.text[group.start:group.end]) {
			f.add(group)
		}
	}, pattern, cues...)
}

// after is a rule for a secret that is the shell word after the pattern.
func after(pattern string, cues ...string) rule {
	return newRule(func(f *finder, group span) { f.addValue(group.start) }, `(?:`+pattern+`)([^\s-])`, cues...)
}

// option is a rule for the value of an option of the programs that are named.
func option(pattern string, programs ...string) rule {
	return after(`\b(?i:`+strings.Join(programs, "|")+`)\b`+arguments+`\s(?:`+pattern+`)`, programs...)
}

const (
	// arguments stays within one command, which may have continued lines.
	arguments = `(?:[^\n|;]|[\\\x60]\r?\n)*?`
	quoted    = `'[^']*'|"(?:[^"\\]|\\.)*"`
	// schemes come before the credentials in an Authorization header.
	schemes = `bearer|basic|token|bot|api-?key|key|oauth|jwt|negotiate|ntlm|ssws|splunk|[a-z]+-(?:auth-key|oauthtoken)`
	// word is a shell word that is no option.
	word = `(?:` + quoted + `|[^\s;&|'"-][^\s;&|]*)`
	// printer is a command that prints its arguments, which are the group.
	printer = `\b(?i:echo|printf|yes|write-output)\s+(?:-[neE]+\s+)*((?:` + quoted + `|[^\n|;&'">])*?)\s*`
	// reader is a command that takes a secret on its standard input.
	reader = `(?:\bsudo\s+(?:-[a-zA-Z]+\s+(?:(?:'[^']*'|"[^"]*")\s+)?|-u\s+\S+\s+)*(?:-[a-zA-Z]*S|--stdin)|` +
		`\b(?:(?:ch|smb|ht|vnc)?passwd|kinit|cryptsetup|su|secrets?\s+(?:set|put|create)|secret-tool\s+store|(?i:ConvertTo-SecureString))(?:\s|$|["'])|` +
		`--(?:password-stdin|passwd-on-stdin|with-token|passphrase-fd)|-pass(?:in)?\s+stdin)`
	// wrapper is what may stand before a reader in its command, such as sudo or ssh host.
	wrapper = `(?:[^\n|;&]*?[\s"'])??(?:(?:/usr)?/s?bin/)?`
)

var readerCues = []string{"sudo", "passw", "kinit", "cryptsetup", "su ", "secret", "securestring", "with-token", "passphrase-fd", "stdin"}

var rules = []rule{
	newRule((*finder).addKeyBlock, `(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----)`, "private key"),
	inside(`(?i)(?:\bbearer\s+|\bauthorization(?::|\\?["']?\s*[:=]\s*\\?["'])\s*(?:(?:`+schemes+`)\s+)?)([\w.~+/=$\[\]-]+)`, "bearer", "authorization"),
	inside(`[?&](?:key|sig|signature|X-Amz-Signature)=([^\s&'"]+)`, "key=", "sig=", "signature="),
	inside(`(?i:\bauth\s*=\s*|BasicAuth|NetworkCredential(?:\]::new)?)\(\s*(?:`+quoted+`)\s*,\s*(`+quoted+`)`, "auth", "networkcredential"),
	inside(`(?i)["']cookie:\s*([^\n"']+)`, "cookie"),
	inside(`://[^\s/:@]*:([^\s/]+)@|https?://([\w.~-]{16,})@`, "://"),
	inside(`(?:hooks\.slack\.com/\w+/|/api/webhooks/|api\.telegram\.org/bot)([\w:/-]+)`, "hooks.slack", "/api/webhooks/", "api.telegram"),
	inside(`\bexpect\b[^\n;]*?(?i:assword|assphrase)[^\n;]*?[\s;{]+send\s+(?:--\s+)?\\?["']([^\n"']+?)\\+[rn]`, "expect"),
	inside(`\bcurl\b`+arguments+`\s(?:-[a-zA-Z]*[uU]|--user|--proxy-user)[ =]?(?:'[^':]*:([^']+)|"[^":]*:([^"]+)|[^\s:]*:([^\s'"]+))`, "curl"),
	inside(`\bcurl\b`+arguments+`\s-u\s*['"]?([^\s:'"]+):['"]?(?:\s|$)`, "curl"), // a key in the place of the user
	inside(`\bcurl\b`+arguments+`\s-b\s*(?:'([^']*=[^']*)|"([^"]*=[^"]*)|([^\s'"]*=[^\s'"]*))`, "curl"),

	// SQL
	after(`(?i)\bidentified\s+(?:with\s+\S+\s+)?by\s+(?:password\s+)?|\bpassword\s+for\s+\S+\s*=\s*`, "identified", "password for"),
	newRule(func(f *finder, group span) { f.addValue(group.start) }, `(?i)\b(?:password|secret)(?:\s+|\s*\(\s*)(E?\\?['"])`, "password", "secret"),

	// Standard input
	inside(printer+`(?:\|\s*base64[^\n|;&]*)?\|\s*`+wrapper+reader, readerCues...),
	inside(`(`+quoted+`)\s*\|\s*(?:(?i:ConvertTo-SecureString)|[^\n|;&]*--(?:password-stdin|with-token))`, "securestring", "password-stdin", "with-token"),
	inside(printer+`>>?\s*[^\s;&|]*(?i:password|passwd|secret|token|pgpass|api[-_]?key)(?:\.txt)?(?:[\s;&"']|$)`, "pass", "secret", "token", "key"),
	after(reader+`[^\n|;&]*?<<<\s*`, "<<<"),
	newRule((*finder).addHereDocument, reader+`[^\n|;&<]*<<-?\s*['"]?(\w+)`, "<<"),

	// Options
	after(`\bsshpass\s+-p\s*`, "sshpass"),
	after(`(?i)\bConvertTo-SecureString\s+(?:-(?:String|AsPlainText|Force)\s+)*`, "convertto-securestring"),
	after(`\b(?:mysql\w*|mariadb[\w-]*|7z[az]?|rar|unrar)\b`+arguments+`\s-p`, "mysql", "mariadb", "7z", "rar "),
	option(`-p[\s=]+`, "login", "mongo", "mongosh", "mongodump", "mongorestore", "useradd", "usermod", "unlock-keychain", "cqlsh", "twine", "psexec", "certutil"),
	after(`\b(?:docker|podman)\s+login\b`+arguments+`\s-p`, " login"),
	option(`(?i:/r?p)[\s:]+`, "schtasks", "signtool", "xfreerdp"),
	option(`-u\s+[^\s,]+,`, "lftp"),
	after(`\bhttps?\s+(?:-a|--auth)[\s=]+[^\s:]+:`, "http ", "https "),
	option(`-P\s*`, "sqlcmd", "bcp", "zip", "unzip", "ipmitool", "mosquitto_pub", "mosquitto_sub"),
	option(`-w\s+`, "ldapsearch", "ldapadd", "ldapmodify", "ldapdelete", "ldapwhoami", "add-generic-password"),
	option(`(?:-a|(?i:auth))\s+`, "redis-cli", "valkey-cli"),
	option(`-[NP]\s+`, "ssh-keygen"),
	option(`-[kK]\s+`, "openssl", "nuget"),
	option(`(?:-U\s*|--user=)[^\s%]+%`, "smbclient", "rpcclient"),
	option(`password\s+`, "nmcli", "login", "mysqladmin"),
	option(`(?:-b|--body|--value|--secret-string)[\s=]+`, "secret", "secrets", "secretsmanager", "put-parameter"),
	after(`\bhtpasswd\s+(?:-\w+\s+)*-\w*b\w*\s+(?:-\w+\s+)*(?:[^\s;&|]+ +){1,2}`, "htpasswd"),
	inside(`(?i)\bnet\s+user\s+\S+ +(`+quoted+`|[^\s/*;&|][^\s;&|]*)`, "net user"),
	inside(`(?i)\bnet\s+use\s+(?:[a-z]:\s+)?"?\\\\\S+(?: +/\S+)* +(`+quoted+`|[^\s/*;&|<>0-9][^\s;&|]*)`, "net use"),
	after(`\b(?:vault|cargo)\s+login\s+|\boperator\s+unseal\s+|\b(?:add-)?authtoken\s+`, " login", "unseal", "authtoken"),
	after(`\b(?:add_user|change_password|wpa_passphrase|user-secrets\s+set)\s+`+word+` +`, "add_user", "change_password", "wpa_passphrase", "user-secrets"),
	inside(`\bsqlplus\b`+arguments+`\s\w+/([^\s@]+)@`, "sqlplus"),
	newRule((*finder).addAssignments, `\b(?:secrets\s+set|kv\s+(?:put|patch)|create\s+secret\s+generic)\b((?:`+quoted+`|\\\r?\n|[^\n|;&'"])*)`, "secret", "kv p"),
}

func (f *finder) findByPattern() {
	present := bytesOf(f.lower)
	for _, rule := range rules {
		for _, part := range f.around(rule.cues, present) {
			for _, match := range rule.pattern().FindAllStringSubmatchIndex(f.text[part.start:part.end], -1) {
				groups := match[2:]
				for groups[0] < 0 {
					groups = groups[2:]
				}
				rule.add(f, span{part.start + groups[0], part.start + groups[1]})
			}
		}
	}
}

// around returns the whole lines that are near a cue. Patterns are slow, and
// most of a long script needs none of them.
func (f *finder) around(cues []cue, present byteSet) []span {
	const near = 200
	var parts []span
	for _, cue := range cues {
		for from := 0; cue.bytes&^present == 0; {
			at := strings.Index(f.lower[from:], cue.text)
			if at < 0 {
				break
			}
			part := span{f.lineStart(max(0, from+at-near)), f.lineEnd(from + at + len(cue.text))}
			parts, from = append(parts, part), part.end
		}
	}
	return merge(parts)
}

func (f *finder) lineStart(at int) int {
	for at > 0 && !f.endsLine(at-1) {
		at--
	}
	return at
}

func (f *finder) lineEnd(at int) int {
	for at < len(f.text) && !f.endsLine(at) {
		at++
	}
	return at
}

// endsLine reports whether there is a line feed at a position, and the command
// does not go on after it.
func (f *finder) endsLine(at int) bool {
	if f.text[at] != '\n' {
		return false
	}
	line := strings.TrimSuffix(f.text[:at], "\r")
	return line == "" || strings.IndexByte("\\`|", line[len(line)-1]) < 0
}

// addKeyBlock adds the lines of a private key, which follow its header.
func (f *finder) addKeyBlock(header span) {
	end := header.end
	for end < len(f.text) && (classOf(f.text[end]) != other || strings.IndexByte("_ \t\r\n+/=:,\\-", f.text[end]) >= 0) {
		end++
	}
	f.add(span{header.end, end})
}

// assignment is NAME= as an argument, or as the value of --from-literal.
var assignment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:\s|--from-literal=)['"]?\w[\w.-]*=`) })

// addAssignments adds each value among the arguments of a command that stores
// secrets, whatever its name.
func (f *finder) addAssignments(arguments span) {
	for _, name := range assignment().FindAllStringIndex(f.text[arguments.start:arguments.end], -1) {
		f.addValue(arguments.start + name[1])
	}
}

// addHereDocument adds the lines between a delimiter's line and its repetition.
func (f *finder) addHereDocument(delimiter span) {
	_, body, _ := strings.Cut(f.text[delimiter.end:], "\n")
	start := len(f.text) - len(body)
	body, _, _ = strings.Cut(body, "\n"+f.text[delimiter.start:delimiter.end])
	f.add(span{start, start + len(body)})
}
