package page

import "net/http"

// Message is a page that only tells the owner something. From status 400 up
// it is shown as a problem.
type Message struct {
	Site   string
	Status int
	Title  string
	Text   string // what happened
	Detail string // optional: the value at fault, in monospace
	Next   string // optional: what to do about it
	Action Anchor // optional: a button
}

var message = New[Message](`<section class="card">
<div class="mark {{if ge .Status 400}}bad{{else}}ok{{end}}" aria-hidden="true">{{if ge .Status 400}}!{{else}}✓{{end}}</div>
<h1>{{.Title}}</h1>
<p>{{.Text}}</p>
{{with .Detail}}<pre>{{.}}</pre>{{end}}
{{with .Next}}<p class="muted">{{.}}</p>{{end}}
{{with .Action.Href}}<div class="actions"><a class="button primary" href="{{.}}">{{$.Action.Label}}</a></div>{{end}}
</section>`)

// Render writes the whole response.
func (m Message) Render(w http.ResponseWriter) {
	message.Render(w, Page{Title: m.Title, Site: m.Site, Status: m.Status}, m)
}
