import scripted

person = scripted.person
