FAMILIES := tests/reference/families

# A family keeps a file for wave64 only where its IR differs from that for wave32.
.PHONY: references
references: $(INSTALLED) ## Rewrite the reference IR after a deliberate change to a lowering
	rm -f $(FAMILIES)/*.ll
	$(BIN)/ptxc check $(FAMILIES) --update
	$(BIN)/ptxc check $(FAMILIES) --update --arch gfx942
	@for wide in $(FAMILIES)/*.gfx942.ll; do \
		test "$$(sed 1d $$wide)" != "$$(sed 1d $${wide%.gfx942.ll}.ll)" || rm $$wide; done
