uint16 value
