package waits

func (a *analyzer) judgeSlowness() map[*account]verdict { return nil }
