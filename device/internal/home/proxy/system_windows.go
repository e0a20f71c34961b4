package proxy

import (
	"net/url"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	winhttp            = windows.NewLazySystemDLL("winhttp.dll")
	getUserProxyConfig = winhttp.NewProc("WinHttpGetIEProxyConfigForCurrentUser")
	openSession        = winhttp.NewProc("WinHttpOpen")
	closeSession       = winhttp.NewProc("WinHttpCloseHandle")
	getProxyForURL     = winhttp.NewProc("WinHttpGetProxyForUrl")
	globalFree         = windows.NewLazySystemDLL("kernel32.dll").NewProc("GlobalFree")
)

// From winhttp.h.
const (
	accessTypeNoProxy  = 1
	autoProxyDetect    = 1
	autoProxyConfigURL = 2
	detectByDHCPAndDNS = 1 | 2
)

// userConfig is WINHTTP_CURRENT_USER_IE_PROXY_CONFIG.
type userConfig struct {
	autoDetect                  int32
	scriptURL, list, exceptions *uint16
}

// scriptOptions is WINHTTP_AUTOPROXY_OPTIONS.
type scriptOptions struct {
	flags, detectFlags uint32
	scriptURL          *uint16
	_                  uintptr
	_                  uint32
	logOnIfChallenged  int32
}

// proxyInfo is WINHTTP_PROXY_INFO.
type proxyInfo struct {
	accessType       uint32
	list, exceptions *uint16
}

// Looking for a script can take longer than a handshake may. The answer is kept
// for answerLife, so that the next attempt need not wait.
const answerLife = 30 * time.Second

var latest struct {
	sync.Mutex
	host  string
	proxy *url.URL
	at    time.Time
}

// systemProxy returns the proxy that Windows's settings give for a URL, or nil.
func systemProxy(target *url.URL) *url.URL {
	latest.Lock()
	defer latest.Unlock()
	if latest.host != target.Host || time.Since(latest.at) > answerLife {
		latest.proxy = readSettings(target)
		latest.host, latest.at = target.Host, time.Now()
	}
	return latest.proxy
}

// readSettings follows the order of Windows's own programs: a script, whether
// detected or named, and failing that the manual setting.
func readSettings(target *url.URL) *url.URL {
	var config userConfig
	if ok, _, _ := getUserProxyConfig.Call(uintptr(unsafe.Pointer(&config))); ok == 0 {
		return nil
	}
	defer free(config.scriptURL, config.list, config.exceptions)
	var attempts []scriptOptions
	// A named script comes first, since detection is on by default and slow to fail.
	if config.scriptURL != nil {
		attempts = append(attempts, scriptOptions{flags: autoProxyConfigURL, scriptURL: config.scriptURL, logOnIfChallenged: 1})
	}
	if config.autoDetect != 0 {
		attempts = append(attempts, scriptOptions{flags: autoProxyDetect, detectFlags: detectByDHCPAndDNS, logOnIfChallenged: 1})
	}
	for _, options := range attempts {
		if proxy, answered := runScript(&options, target); answered {
			return proxy
		}
	}
	return choose(windows.UTF16PtrToString(config.list), windows.UTF16PtrToString(config.exceptions), target)
}

// runScript has Windows fetch a proxy auto-configuration script and ask it about a URL.
func runScript(options *scriptOptions, target *url.URL) (proxy *url.URL, answered bool) {
	origin, err := windows.UTF16PtrFromString(target.Scheme + "://" + target.Host + "/")
	if err != nil {
		return nil, false
	}
	session, _, _ := openSession.Call(0, accessTypeNoProxy, 0, 0, 0)
	if session == 0 {
		return nil, false
	}
	defer func() { _, _, _ = closeSession.Call(session) }()
	var info proxyInfo
	if ok, _, _ := getProxyForURL.Call(session, uintptr(unsafe.Pointer(origin)), uintptr(unsafe.Pointer(options)), uintptr(unsafe.Pointer(&info))); ok == 0 {
		return nil, false
	}
	defer free(info.list, info.exceptions)
	return choose(windows.UTF16PtrToString(info.list), windows.UTF16PtrToString(info.exceptions), target), true
}

func free(texts ...*uint16) {
	for _, text := range texts {
		if text != nil {
			_, _, _ = globalFree.Call(uintptr(unsafe.Pointer(text)))
		}
	}
}
