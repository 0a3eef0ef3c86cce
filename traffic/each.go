package traffic

// EachMessage passes on what Pass would return, in the order that the messages end
// and in memory that does not grow with the run. The message is valid during the call.
func (p *Program) EachMessage(from, to Time, use func(m *Message, lone bool)) error {
	left, err := NewWalk(p).Run(&messageVisitor{from: from, to: to, use: use})
	if err != nil {
		return err
	}
	for _, op := range left.Unmatched {
		switch {
		case op.Posted >= to || op.Posted < from && to != Never:
		case op.Peer < 0: // any source, or a process outside the job
		case op.Sends():
			use(new(MessageOf(op, nil)), true)
		default:
			use(new(MessageOf(nil, op)), true)
		}
	}
	return nil
}

type messageVisitor struct {
	from, to Time
	use      func(m *Message, lone bool)
	message  Message
}

func (*messageVisitor) Enter(*Thread) {}
func (*messageVisitor) Exit(*Thread)  {}

func (v *messageVisitor) Message(send, receive *Op) {
	if send != nil && receive.Done >= v.from && (receive.Done < v.to || v.to == Never) {
		v.message = MessageOf(send, receive)
		v.use(&v.message, false)
	}
}
