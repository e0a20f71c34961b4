// Package protocol is the vocabulary that the relay and the device share:
// operations, results, receipts, error codes, limits, and the catalogue from
// which every MCP tool is made. It does no I/O; the packages below it
// hold the other code that both sides need.
//
// An action is an [Entry] in the [Catalogue]. An effect carries a caller's
// UUID and the device's epoch, is journalled on both sides, and happens at most
// once. A query carries neither. The relay treats the arguments of both as
// opaque, so a new action is one entry here and one handler on the device.
package protocol
