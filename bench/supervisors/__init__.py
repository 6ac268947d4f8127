"""tendle, pm2 and supervisord behind one interface, so that all are measured alike."""
