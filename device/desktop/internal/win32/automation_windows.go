package win32

import (
	"fmt"
	"runtime"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/holdfast/holdfast/device/desktop/internal/display"
)

var (
	coCreateInstance = ole32.NewProc("CoCreateInstance")
	variantClear     = oleaut32.NewProc("VariantClear")

	automationClass     = windows.GUID{Data1: 0xff48dba4, Data2: 0x60ef, Data3: 0x4201, Data4: [8]byte{0xaa, 0x87, 0x54, 0x10, 0x3e, 0xef, 0x59, 0x4e}}
	automationInterface = windows.GUID{Data1: 0x30cbe57d, Data2: 0xd9d0, Data3: 0x452a, Data4: [8]byte{0xab, 0x13, 0x7a, 0xc5, 0xac, 0x48, 0x25, 0xee}}
)

// Positions in the method tables of UIAutomationClient.h.
const (
	unknownRelease                 = 2
	automationElementFromHandle    = 6
	automationControlViewCondition = 18
	automationCreateCacheRequest   = 20
	cacheAddProperty               = 3
	elementFindAllBuildCache       = 8
	elementCachedPropertyValueEx   = 13
	elementCachedBoundingRectangle = 75
	arrayLength                    = 3
	arrayElement                   = 4
)

// UI Automation's property ids.
const (
	propertyBounds      = 30001
	propertyControlType = 30003
	propertyName        = 30005
	propertyIsPassword  = 30019
	propertyHandle      = 30020
	propertyValue       = 30045
)

// roles are the control types, in order from firstRole.
const (
	firstRole = 50000
	roles     = "button calendar checkbox combobox edit hyperlink image listitem list menu menubar menuitem progressbar " +
		"radiobutton scrollbar slider spinner statusbar tab tabitem text toolbar tooltip tree treeitem custom group thumb " +
		"datagrid dataitem document splitbutton window pane header headeritem table titlebar separator semanticzoom appbar"
)

// object is a COM interface pointer.
type object struct{ methods *[128]uintptr }

//go:uintptrescapes
func (o *object) call(method int, args ...uintptr) error {
	status, _, _ := syscall.SyscallN(o.methods[method], append([]uintptr{uintptr(unsafe.Pointer(o))}, args...)...)
	if int32(status) < 0 {
		return fmt.Errorf("UI Automation failed with 0x%08X", uint32(status))
	}
	return nil
}

// get calls a method whose last parameter receives another object.
func (o *object) get(method int, args ...uintptr) (*object, error) {
	out := new(*object)
	var pinner runtime.Pinner
	pinner.Pin(out)
	defer pinner.Unpin()
	if err := o.call(method, append(args, uintptr(unsafe.Pointer(out)))...); err != nil {
		return nil, err
	}
	if *out == nil {
		return nil, fmt.Errorf("UI Automation method %d returned nothing", method)
	}
	return *out, nil
}

func (o *object) release() { _ = o.call(unknownRelease) } // its result is a count, not a status

// property reads a cached property that is a string, an integer or a boolean.
func (o *object) property(id uintptr) (text string, number int) {
	const integer, bstr, boolean, noDefault = 3, 8, 11, 1
	var value struct {
		kind uint16
		_    [3]uint16
		data [2]uint64
	}
	if o.call(elementCachedPropertyValueEx, id, noDefault, uintptr(unsafe.Pointer(&value))) != nil {
		return "", 0
	}
	switch value.kind {
	case bstr:
		text = windows.UTF16PtrToString(*(**uint16)(unsafe.Pointer(&value.data)))
	case integer:
		number = int(int32(value.data[0]))
	case boolean:
		number = int(int16(value.data[0]))
	}
	call(variantClear, uintptr(unsafe.Pointer(&value)))
	return text, number
}

// automationControls asks for the whole control tree in one request.
func automationControls(handle display.Handle) ([]display.Control, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	const alreadyInitialized = syscall.Errno(1)
	if err := windows.CoInitializeEx(0, windows.COINIT_MULTITHREADED); err != nil && err != alreadyInitialized { //nolint:errorlint // a bare status
		return nil, err
	}
	defer windows.CoUninitialize()
	var automation *object
	if status := call(coCreateInstance, uintptr(unsafe.Pointer(&automationClass)), 0, windows.CLSCTX_INPROC_SERVER,
		uintptr(unsafe.Pointer(&automationInterface)), uintptr(unsafe.Pointer(&automation))); automation == nil {
		return nil, fmt.Errorf("UI Automation is unavailable: 0x%08X", uint32(status))
	}
	defer automation.release()
	found, err := findControls(automation, handle)
	if err != nil {
		return nil, err
	}
	defer found.release()
	var length int32
	if err := found.call(arrayLength, uintptr(unsafe.Pointer(&length))); err != nil {
		return nil, err
	}
	var controls []display.Control
	names := strings.Fields(roles)
	for i := range uintptr(length) {
		element, err := found.get(arrayElement, i)
		if err != nil {
			return nil, err
		}
		if control := describeElement(element, names); !control.Bounds.Empty() {
			controls = append(controls, control)
		}
		element.release()
	}
	return controls, nil
}

func findControls(automation *object, handle display.Handle) (*object, error) {
	window, err := automation.get(automationElementFromHandle, uintptr(handle))
	if err != nil {
		return nil, err
	}
	defer window.release()
	condition, err := automation.get(automationControlViewCondition)
	if err != nil {
		return nil, err
	}
	defer condition.release()
	cache, err := automation.get(automationCreateCacheRequest)
	if err != nil {
		return nil, err
	}
	defer cache.release()
	for _, id := range []uintptr{propertyBounds, propertyControlType, propertyName, propertyIsPassword, propertyHandle, propertyValue} {
		if err := cache.call(cacheAddProperty, id); err != nil {
			return nil, err
		}
	}
	const descendants = 4
	return window.get(elementFindAllBuildCache, descendants, uintptr(unsafe.Pointer(condition)), uintptr(unsafe.Pointer(cache)))
}

func describeElement(element *object, roles []string) display.Control {
	control := display.Control{Role: "custom"}
	var bounds windows.Rect
	if element.call(elementCachedBoundingRectangle, uintptr(unsafe.Pointer(&bounds))) == nil {
		control.Bounds = rectangle(bounds)
	}
	control.Name, _ = element.property(propertyName)
	if _, id := element.property(propertyControlType); id >= firstRole && id < firstRole+len(roles) {
		control.Role = roles[id-firstRole]
	}
	if _, password := element.property(propertyIsPassword); password != 0 {
		return control
	}
	// A classic multi-line edit control has text but may have no value.
	if control.Value, _ = element.property(propertyValue); control.Value == "" {
		if _, hwnd := element.property(propertyHandle); isEdit(windows.HWND(hwnd)) {
			control.Role, control.Value = "edit", editText(windows.HWND(hwnd))
		}
	}
	return control
}
