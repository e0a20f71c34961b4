package dashboard

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io"
	"io/fs"
	"net/http"
	"path"
	"sync"
)

//go:embed web/*.js web/*.css web/third_party/xterm/xterm.mjs web/third_party/xterm/xterm.css web/third_party/xterm/LICENSE
var web embed.FS

// assetVersion changes with any asset, so browsers may keep each for good.
var assetVersion = sync.OnceValue(func() string {
	sum := sha256.New()
	_ = fs.WalkDir(web, ".", func(name string, _ fs.DirEntry, _ error) error {
		if file, err := web.Open(name); err == nil {
			defer file.Close()
			_, _ = io.Copy(sum, file) // only a folder fails
		}
		return nil
	})
	return hex.EncodeToString(sum.Sum(nil)[:6])
})

func asset(name string) string { return "/assets/" + assetVersion() + "/" + name }

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := "web/" + r.PathValue("file")
	if info, err := fs.Stat(web, name); err != nil || info.IsDir() || r.PathValue("version") != assetVersion() {
		http.NotFound(w, r)
		return
	}
	// Windows takes these from its registry, where other programs change them.
	switch path.Ext(name) {
	case ".js", ".mjs":
		w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
	case ".css":
		w.Header().Set("Content-Type", "text/css; charset=utf-8")
	}
	w.Header().Set("Cache-Control", "private, max-age=31536000, immutable")
	http.ServeFileFS(w, r, web, name)
}
