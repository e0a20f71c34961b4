package owner

const (
	// EventNotices carries all of a device's Notices that still hold and have not
	// been sent to the owner: on connect, and when they change.
	EventNotices = "notices"
	// ControlNoticesSent takes the ids of the Notices that the relay has dealt with.
	ControlNoticesSent = "notices.sent"
	// MaxNotices is the most that one EventNotices carries.
	MaxNotices = 100
)

// NoticeKind is a reason to interrupt the owner.
type NoticeKind string

// The kinds of notice.
const (
	NoticeApproval NoticeKind = "approval" // a request waits
	NoticeQuestion NoticeKind = "question" // a question or password prompt waits, and no caller attends
	NoticeFinished NoticeKind = "finished" // a long command ended with no caller waiting
	NoticeClient   NoticeKind = "client"   // the relay let a new client in
)

// Notice is something that the owner should be told. It never holds a command.
type Notice struct {
	ID        string     `json:"id"`
	Kind      NoticeKind `json:"kind"`
	SessionID string     `json:"sessionId,omitempty"`
}
