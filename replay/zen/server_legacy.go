package zen

import "playtap/dissector/opencity"

// greet speaks first, as the shipped server does, and never again.
func (s *Server) greet(p *peer) {
	if err := s.admit(p); err != nil {
		s.config.Log.Info("refused", "client", p.Address, "reason", err.Error())
		s.network.Send(p.path, legacyFrame(opencity.NCK))
		s.dismiss(p)
		return
	}
	s.config.Log.Info("joined", "client", p.Address)
	s.network.Send(p.path, legacyFrame(opencity.ACK))
	s.schedule(p)
}

// legacyBytes reassembles frames. The shipped server takes each read for one, and
// so can mistake leftovers in the middle of a frame for a DNT.
func (s *Server) legacyBytes(p *peer, data []byte) {
	if p.reads == 0 && startsDocumented(data) {
		s.config.Log.Warn("speaks the documented protocol, and needs 'serve opencity'", "client", p.Address)
	}
	p.reads++
	p.reader.legacy(data, func(command opencity.Command) bool {
		if s.config.OnFrame != nil {
			s.config.OnFrame(s, p.Peer, opencity.Frame{Command: command})
		}
		if command == opencity.DNT && !p.gone {
			s.config.Log.Info("left", "client", p.Address)
			s.dismiss(p)
		}
		return !p.gone
	})
}
