// Package page renders the relay's HTML: one layout, one stylesheet and one
// set of security headers for every page that the owner sees.
//
// A page's body is an html/template, so data stays text:
//
//	var hello = page.New[string](`<section class="card"><h1>Hello, {{.}}</h1></section>`)
//
//	hello.Render(w, page.Page{Title: "Hello"}, name)
//
// The stylesheet travels inside each page, so nothing needs mounting. Its
// classes are listed at the top of style.css.
package page

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"log/slog"
	"net/http"
	"strings"
	"sync"
)

var (
	//go:embed layout.html
	layout string
	//go:embed style.css
	styleFile string
)

// Page is what surrounds a body. Only Title is required.
type Page struct {
	Title  string
	Site   string // name in the masthead; "Holdfast" if empty
	Status int    // 200 if zero
	Wide   bool   // a full-width page, not one centred column
	Nav    []Anchor

	// CSRF is the signed-in owner's token. When set, the masthead has a
	// sign-out button, and scripts can read <meta name="csrf-token">.
	CSRF string
	// Stop adds the Stop button to the masthead of a page that has a CSRF token and no script.
	Stop bool

	// App makes the page part of the installable dashboard, with a link to its notifications.
	App bool

	// Scripts (ES modules) and Styles are paths on this origin. A page
	// without Scripts can run none.
	Scripts []string
	Styles  []string

	// InlineStyles lets scripts add <style> elements, as xterm.js does.
	InlineStyles bool
	// FormsLeave lets a form's answer redirect to another origin. Chromium
	// applies form-action to every redirect that follows a submission.
	FormsLeave bool
}

// Anchor is a hyperlink: an entry in the masthead, or a button.
type Anchor struct {
	Label, Href string
	Current     bool
}

// Template is a page body that shows a T.
type Template[T any] struct {
	parsed func() *template.Template
}

// New returns the template for a body. It is parsed on first use, so a
// package-level variable costs nothing at start.
func New[T any](body string, funcs ...template.FuncMap) *Template[T] {
	return &Template[T]{parsed: sync.OnceValue(func() *template.Template {
		t := template.New("layout")
		for _, f := range funcs {
			t.Funcs(f)
		}
		template.Must(template.Must(t.Parse(layout)).New("body").Parse(body))
		return t
	})}
}

// Render writes the whole response: headers, status and page.
func (t *Template[T]) Render(w http.ResponseWriter, p Page, data T) {
	p.Site = cmp.Or(p.Site, "Holdfast")
	css, _ := stylesheet()
	var html bytes.Buffer
	err := t.parsed().Execute(&html, struct {
		Page
		CSS  template.CSS
		Data T
	}{p, css, data})
	Secure(w)
	if err != nil {
		slog.Error("page not rendered", "title", p.Title, "error", err)
		http.Error(w, "This page could not be rendered. The relay's log says why.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Security-Policy", p.policy())
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(p.Status, http.StatusOK))
	_, _ = html.WriteTo(w) // the browser has gone
}

// Secure sets the security headers on a response that is not a page, such as
// a redirect, a script or JSON. It forbids caching; override Cache-Control
// afterwards for static files.
func Secure(w http.ResponseWriter) {
	h := w.Header()
	h.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	h.Set("X-Frame-Options", "DENY")
	h.Set("X-Content-Type-Options", "nosniff")
	// With no-referrer, browsers would send "Origin: null" on our own forms.
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
	// Cross-Origin-Opener-Policy is left out: it would cut a client off
	// from the pop-up in which it opened the consent page.
}

func (p Page) policy() string {
	_, style := stylesheet()
	if p.InlineStyles {
		style = "'unsafe-inline'" // which browsers ignore next to a hash
	}
	policy := "default-src 'none'; base-uri 'none'; frame-ancestors 'none'; img-src 'self' data:; style-src 'self' " + style
	if len(p.Scripts) > 0 {
		policy += "; script-src 'self'; connect-src 'self'"
	}
	if p.App {
		policy += "; manifest-src 'self'"
	}
	if !p.FormsLeave {
		policy += "; form-action 'self'"
	}
	return policy
}

// stylesheet returns the styles and the CSP source that allows them.
var stylesheet = sync.OnceValues(func() (template.CSS, string) {
	// Browsers hash the text with its line ends normalised.
	css := strings.ReplaceAll(styleFile, "\r\n", "\n")
	sum := sha256.Sum256([]byte(css))
	return template.CSS(css), "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
})
