package sysinfo

import (
	"context"
	"errors"
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"
)

func adapters(context.Context) (names []string, err error) {
	displays, err := windows.GUIDFromString("{4d36e968-e325-11ce-bfc1-08002be10318}")
	if err != nil {
		return nil, err
	}
	devices, err := windows.SetupDiGetClassDevsEx(&displays, "", 0, windows.DIGCF_PRESENT, 0, "")
	if err != nil {
		return nil, err
	}
	defer devices.Close()
	for i := 0; ; i++ {
		device, err := devices.EnumDeviceInfo(i)
		if errors.Is(err, windows.ERROR_NO_MORE_ITEMS) {
			return names, nil
		} else if err != nil {
			return nil, err
		}
		description, _ := devices.DeviceRegistryProperty(device, windows.SPDRP_DEVICEDESC)
		if name, ok := description.(string); ok {
			names = append(names, name)
		}
	}
}

// readServices asks only to enumerate, which needs no elevation. The service
// packages of x/sys and gopsutil ask for all access.
func readServices(context.Context) ([]string, error) {
	manager, err := windows.OpenSCManager(nil, nil, windows.SC_MANAGER_ENUMERATE_SERVICE)
	if err != nil {
		return nil, err
	}
	defer func() { _ = windows.CloseServiceHandle(manager) }()
	const largestAnswer = 256 << 10
	buffer := make([]byte, largestAnswer)
	var needed, count uint32
	err = windows.EnumServicesStatusEx(manager, windows.SC_ENUM_PROCESS_INFO, windows.SERVICE_WIN32, windows.SERVICE_ACTIVE,
		&buffer[0], largestAnswer, &needed, &count, nil, nil)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, service := range unsafe.Slice((*windows.ENUM_SERVICE_STATUS_PROCESS)(unsafe.Pointer(&buffer[0])), count) {
		names = append(names, windows.UTF16PtrToString(service.ServiceName))
	}
	slices.Sort(names)
	return names, nil
}
